#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "Transport.h"

// The rule for calls that are safe to repeat. Times are in seconds.
namespace worldtree::retry {

constexpr int Attempts = 4;
constexpr double FirstPause = 0.1, MaxPause = 5;

inline bool IsDue(int failures, const Result& result) {
    return result.IsTransient() && failures < Attempts && static_cast<double>(result.retry_after) <= MaxPause;
}

// Exponential, with jitter so that many clients do not retry at once, and no less than Retry-After.
inline double Pause(int failures, const Result& result) {
    const double backoff = std::fmin(FirstPause * std::pow(2.0, failures - 1), MaxPause);
    const double least = std::fmax(backoff, static_cast<double>(result.retry_after));
    return least + (std::fmin(least, MaxPause) * (std::random_device()() % 500) / 1000);
}

}  // namespace worldtree::retry

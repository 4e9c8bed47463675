#pragma once

#include <functional>
#include <map>

#include "JsonReader.h"

namespace worldtree {

struct Request {
    std::string method, url, body;
    std::map<std::string, std::string> headers;
    // Seconds to wait before it is sent, and then for its answer.
    double delay = 0, timeout = 0;
};

struct Response {
    // 0 if no answer came.
    int status = 0;
    std::string body;
    // The headers Retry-After and Worldtree-Revision, or 0.
    int64_t retry_after = 0, revision = 0;
};

// All that the core needs from outside. It makes one HTTP call, without following redirects, and later calls back once
// on the thread that uses the core. Calls must be able to overlap. Dropping a callback abandons its call.
using Transport = std::function<void(Request, std::function<void(Response)>)>;

// What every call gives. Check Ok before reading the rest.
struct Result {
    // The stable name of a refusal, such as "bad_ticket", its cause and remedy, and the key at fault if there is one.
    std::string code, detail, field;
    // The answer, with the fields that the manual gives it.
    Json body;
    int64_t retry_after = 0;

    bool Ok() const { return code.empty(); }
    // Whether the same call may succeed later.
    bool IsTransient() const { return code == "unreachable" || code == "unavailable" || code == "rate_limited"; }

    static Result Failure(std::string refusal, std::string why) {
        Result result;
        result.code = std::move(refusal);
        result.detail = std::move(why);
        return result;
    }

    // Gives what a load balancer or some other server has said the form of the manager's refusals.
    static Result Of(const Response& response, const std::string& who) {
        const int status = response.status;
        const std::optional<Json> json = JsonReader::Parse(response.body);
        const std::string answered = who + " answered " + std::to_string(status);
        Result result;
        if (status / 100 == 2 && (json || status == 204)) {
            result.body = json.value_or(Json());
        } else if (json && (*json)["code"].IsString()) {
            result = Failure((*json)["code"].AsString(), (*json)["detail"].AsString());
            result.field = (*json)["field"].AsString();
        } else if (status == 0) {
            result = Failure("unreachable", who + " cannot be reached");
        } else if (status == 429 || (status >= 502 && status <= 504)) {
            result = Failure(status == 429 ? "rate_limited" : "unreachable", answered + "; try again shortly");
        } else {
            result = Failure("internal", answered + "; check that this is a worldtree manager's URL");
        }
        result.retry_after = response.retry_after;
        return result;
    }
};

// It may be empty. It is called once, and at once if the call's own arguments are at fault.
using Callback = std::function<void(const Result&)>;

inline void Tell(const Callback& then, const Result& result) {
    if (then) then(result);
}

// Makes text one segment of a path, or one value of a query.
inline std::string Escape(std::string_view text) {
    std::string out;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_') {
            out += c;
        } else {
            out += {'%', "0123456789ABCDEF"[byte / 16], "0123456789ABCDEF"[byte % 16]};
        }
    }
    return out;
}

}  // namespace worldtree

#nullable enable
using System;
using System.Security.Cryptography;
using System.Threading;
using System.Threading.Tasks;

namespace Worldtree
{
    /// <summary>The rule for calls that are safe to repeat.</summary>
    internal static class Retry
    {
        public const int Attempts = 4;
        private const double FirstPause = 0.1;
        private const double MaxPause = 5;

        /// <summary>Exponential, with jitter so that many clients do not retry at once, and no less than Retry-After.</summary>
        public static TimeSpan Pause(int failures, Problem problem)
        {
            double least = Math.Max(Math.Min(FirstPause * Math.Pow(2, failures - 1), MaxPause), problem.RetryAfter.TotalSeconds);
            return TimeSpan.FromSeconds(least + (Math.Min(least, MaxPause) * RandomNumberGenerator.GetInt32(500) / 1000));
        }

        public static async Task<T> Repeat<T>(Func<Task<T>> call, CancellationToken cancel)
        {
            for (int failures = 1; ; failures++)
            {
                try
                {
                    return await call();
                }
                catch (Problem problem) when (problem.IsTransient && failures < Attempts && problem.RetryAfter.TotalSeconds <= MaxPause)
                {
                    await Task.Delay(Pause(failures, problem), cancel);
                }
            }
        }
    }
}

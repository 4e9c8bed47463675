#nullable enable
using System;

namespace Worldtree
{
    /// <summary>A refusal or, with the code "unreachable", a failure to get an answer. The message gives the cause and the remedy.</summary>
    public sealed class Problem : Exception
    {
        public Problem(string code, string detail, Exception? cause = null) : base(detail, cause) => Code = code;

        /// <summary>The stable name of the refusal, such as "wrong_password".</summary>
        public string Code { get; }

        /// <summary>The key at fault, such as saves[1] of a commit, or empty.</summary>
        public string Field { get; internal set; } = "";

        /// <summary>How long to wait before trying again, if the manager said.</summary>
        public TimeSpan RetryAfter { get; internal set; }

        /// <summary>Whether the same call may succeed later.</summary>
        public bool IsTransient => Code is "unreachable" or "unavailable" or "rate_limited";
    }
}

#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Worldtree
{
    public sealed partial class Client
    {
        // The first wait is short, so that the place shows at once. A seat that comes ends any wait.
        private static readonly TimeSpan FirstWait = TimeSpan.FromMilliseconds(250);
        private static readonly TimeSpan LaterWait = TimeSpan.FromSeconds(2);
        // The longest that a queued player may go without a call.
        private static readonly TimeSpan KeepPlace = TimeSpan.FromSeconds(10);
        private static readonly TimeSpan GiveUpTimeout = TimeSpan.FromSeconds(3);

        /// <summary>
        /// Joins until the player has a seat or is refused. It outlasts rate limits, outages and restarts, but not a
        /// manager that has never answered. Cancelling gives up the place.
        /// </summary>
        /// <param name="proxy">The world.</param>
        /// <param name="options">May have password, zone, character, party, with and version.</param>
        /// <param name="progress">Hears of each change while the player waits.</param>
        /// <param name="cancel">Ends the wait.</param>
        public Task<Seat> Join(string proxy, Json? options = null, Action<Progress>? progress = null, CancellationToken cancel = default) =>
            AwaitSeat(Http.Path("v1", "proxies", proxy, "join"), options ?? new Json(), proxy, progress, cancel);

        /// <summary><see cref="Join"/> in the best open world. The options have a profile, and may have mode, pings, party and character.</summary>
        public Task<Seat> QuickPlay(Json options, Action<Progress>? progress = null, CancellationToken cancel = default) =>
            AwaitSeat("/v1/quickplay", options, "", progress, cancel);

        /// <summary>Gives up a seat that the player will not use.</summary>
        public Task GiveUp(string proxy, CancellationToken cancel = default) =>
            Call("DELETE", Http.Path("v1", "proxies", proxy, "join"), null, cancel);

        private async Task<Seat> AwaitSeat(string path, Json options, string proxy, Action<Progress>? progress, CancellationToken cancel)
        {
            string body = options.ToString();
            bool hasPlace = false;
            Progress? shown = null;
            try
            {
                for (int failures = 0; ;)
                {
                    Task interval = Task.Delay(FirstWait, cancel); // a stopping or busy manager cuts waits short
                    Progress now;
                    TimeSpan pause;
                    try
                    {
                        Answer answer = await Send("POST", $"{path}?wait={(long)(hasPlace ? LaterWait : FirstWait).TotalMilliseconds}ms", body, null, cancel);
                        Json joined = answer.Body;
                        if (!joined["proxy_id"].IsNull) proxy = joined["proxy_id"].AsString();
                        cancel.ThrowIfCancellationRequested();
                        if (joined["status"].AsString() == "ready") return new Seat(joined);
                        if (joined["status"].AsString() != "queued") throw new Problem("internal", "the answer is not a join's; check the URL");
                        (hasPlace, failures, pause) = (true, 0, answer.RetryAfter);
                        now = new Progress((int)joined["position"].AsLong(), joined["reason"].AsString(), joined["detail"].AsString());
                    }
                    catch (Problem problem) when (problem.IsTransient && (http.Answered || failures + 1 < Retry.Attempts))
                    {
                        (now, pause) = (new Progress(0, problem.Code, problem.Message), Retry.Pause(++failures, problem));
                    }
                    if (shown?.ToString() != now.ToString()) progress?.Invoke(shown = now);
                    await Task.WhenAll(interval, Task.Delay(hasPlace && pause > KeepPlace ? KeepPlace : pause, cancel));
                }
            }
            catch (OperationCanceledException) when (proxy.Length > 0)
            {
                using var limit = new CancellationTokenSource(GiveUpTimeout);
                await Task.WhenAny(GiveUp(proxy, limit.Token)); // if this fails, the place lapses by itself
                throw;
            }
        }
    }
}

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;

namespace Worldtree
{
    /// <summary>
    /// The game server's half, on the wrapper's local API. Calls wait for the manager through outages, and throw a
    /// <see cref="Problem"/> if refused. Use it from one thread that has a SynchronizationContext, as an engine's
    /// main thread or an <see cref="EventLoop"/> does: events and the code after each await run there.
    /// </summary>
    public sealed partial class Server : IDisposable
    {
        private readonly Http http;
        private readonly Dictionary<(string, long), Visit> visits = new Dictionary<(string, long), Visit>();
        // The newest write of each visit, which the next one follows.
        private readonly Dictionary<Visit, Task> lastWrites = new Dictionary<Visit, Task>();
        private readonly HashSet<Task> writes = new HashSet<Task>();
        private readonly HashSet<Task> admissions = new HashSet<Task>();

        /// <param name="url">By default WORLDTREE_LOCAL_URL.</param>
        public Server(string? url = null)
        {
            url ??= Environment.GetEnvironmentVariable("WORLDTREE_LOCAL_URL") ?? throw new Problem("invalid",
                "WORLDTREE_LOCAL_URL is not set; name this program in a build that has wrap: {api: true}, and join a world");
            http = new Http(url, local: true);
        }

        /// <summary>The address to listen on.</summary>
        public static string BindAddress => Environment.GetEnvironmentVariable("WORLDTREE_BIND") is { Length: > 0 } bind ? bind : "0.0.0.0";

        /// <summary>The number to listen on for one of the build's ports.</summary>
        public static int Port(string name = "game")
        {
            string key = "PORT_" + name.ToUpperInvariant().Replace('-', '_');
            return ushort.TryParse(Environment.GetEnvironmentVariable(key), out ushort port) ? port
                : throw new Problem("invalid", $"{key} is not a number; add {name} to the build's ports");
        }

        /// <summary>Says that the map is loaded and the ports are open. No ticket is issued before it.</summary>
        public Task Ready() => Call("ready", new Json());

        /// <summary>With false, no new players are sent here. Held seats are still honoured.</summary>
        public Task SetJoinable(bool joinable) => Call("heartbeat", new Json { ["joinable"] = joinable });

        /// <summary>Spends a ticket. Every visit needs a <see cref="Leave"/>, even if its player has gone by now.</summary>
        public Task<Visit> Admit(string ticket)
        {
            async Task<Visit> Send()
            {
                var visit = new Visit(await Call("admit", new Json { ["ticket"] = ticket }));
                return visits[(visit.Player, visit.Number)] = visit;
            }
            return Track(admissions, Send());
        }

        /// <summary>A visit's saves and its leave take effect in the order of the calls, with the values as they were then.</summary>
        public Task SavePlayer(Visit visit, Json data, Json? position = null, Json? summary = null) =>
            Write("save", PlayerPart(visit, data, position, summary), visit);

        /// <summary>
        /// Saves the player, ends the visit and frees the seat, or with reconnect holds it. What is null stays as it was
        /// saved. After any refusal but "stale_visit" the visit is still open.
        /// </summary>
        public async Task Leave(Visit visit, Json? data = null, Json? position = null, Json? summary = null, bool reconnect = false)
        {
            Json leave = PlayerValues(visit, data, position, summary);
            (leave["player"], leave["reconnect"]) = (visit.Player, reconnect);
            try
            {
                await Write("leave", leave, visit);
                visits.Remove((visit.Player, visit.Number));
            }
            catch (Problem problem) when (problem.Code == "stale_visit")
            {
                visits.Remove((visit.Player, visit.Number));
                throw;
            }
        }

        /// <summary>Reads a save. The scope is "world" or "zone".</summary>
        public async Task<Save<Json>> Load(string scope, string key)
        {
            Json loaded = await Call("load", new Json { ["scope"] = scope, ["key"] = key });
            return new Save<Json>(loaded["revision"].AsLong(), loaded["data"]);
        }

        /// <summary>Replaces a revision (0 for the first), and returns the new one. On "conflict" load, merge and save again.</summary>
        public async Task<long> Save(string scope, string key, long revision, Json data) =>
            (await Write("save", SharedPart(scope, key, revision, data)))["revision"].AsLong();

        /// <summary><see cref="Load"/> for a binary save.</summary>
        public async Task<Save<byte[]>> LoadBytes(string scope, string key)
        {
            try
            {
                Answer answer = await Send("GET", Http.Path("saves", scope, key), null);
                return new Save<byte[]>(answer.Revision, answer.Bytes);
            }
            catch (Problem problem) when (problem.Code == "not_found")
            {
                return new Save<byte[]>(0, Array.Empty<byte>());
            }
        }

        /// <summary><see cref="Save"/> for a binary save. The bytes must not change meanwhile.</summary>
        public async Task<long> SaveBytes(string scope, string key, long revision, byte[] bytes)
        {
            string path = $"{Http.Path("saves", scope, key)}?revision={(Json)revision}";
            return (await Track(writes, Send("PUT", path, new ByteArrayContent(bytes)))).Body["revision"].AsLong();
        }

        /// <summary>Makes a part for <see cref="Commit"/>: what <see cref="SavePlayer"/> would write.</summary>
        public static Json PlayerPart(Visit visit, Json data, Json? position = null, Json? summary = null)
        {
            Json part = PlayerValues(visit, data, position, summary);
            (part["scope"], part["key"]) = ("player", visit.Player);
            return part;
        }

        /// <summary>Makes a part for <see cref="Commit"/>: what <see cref="Save"/> would write.</summary>
        public static Json SharedPart(string scope, string key, long revision, Json data) =>
            new Json { ["scope"] = scope, ["key"] = key, ["revision"] = revision, ["data"] = data };

        /// <summary>
        /// Writes all of some saves or none, and returns their new revisions. Change the game's own state only when it
        /// has succeeded, and build no other save of these players meanwhile.
        /// </summary>
        public async Task<IReadOnlyList<long>> Commit(params Json[] parts)
        {
            Visit[] of = parts.Select(part => visits.GetValueOrDefault((part["key"].AsString(), part["visit"].AsLong()))).OfType<Visit>().ToArray();
            Json committed = await Write("commit", new Json { ["saves"] = new Json(parts) }, of);
            return committed["revisions"].Items.Select(revision => revision.AsLong()).ToList();
        }

        /// <summary>Has <see cref="Published"/> raised for a topic. The scope is "world" or "realm".</summary>
        public Task Subscribe(string scope, string topic) => Call("subscribe", new Json { ["scope"] = scope, ["topic"] = topic });

        public Task Unsubscribe(string scope, string topic) => Call("unsubscribe", new Json { ["scope"] = scope, ["topic"] = topic });

        /// <summary>Sends data to a topic's other subscribers, at most once: without a link it throws "unavailable".</summary>
        public Task Publish(string scope, string topic, Json data) =>
            Call("publish", new Json { ["scope"] = scope, ["topic"] = topic, ["data"] = data });

        /// <summary>
        /// Seats players together elsewhere. The trip may have zone, proxy, password, position and wait. Save them
        /// first; then give each their ticket, and call <see cref="Leave"/>.
        /// </summary>
        public async Task<Seat> Travel(IEnumerable<Visit> travellers, Json trip)
        {
            var travel = new Json { ["players"] = new Json(travellers.Select(visit => (Json)visit.Player)) };
            foreach (KeyValuePair<string, Json> option in trip.Members)
            {
                travel[option.Key] = option.Key is "zone" or "proxy" or "password" or "position" or "wait" ? option.Value
                    : throw new Problem("invalid", $"a trip has no {option.Key}; use zone, proxy, password, position or wait");
            }
            return new Seat(await Call("travel", travel));
        }

        /// <summary>Ends the instance, once the saves and leaves that are under way have been answered.</summary>
        public async Task Done(string reason = "")
        {
            await Settled(writes);
            await Call("done", new Json { ["reason"] = reason });
        }

        /// <summary>Sends any message of the link, and returns its reply.</summary>
        public Task<Json> Call(string type, Json message) => Post(type, message.ToString());

        /// <summary>Ends every call. It does not say done.</summary>
        public void Dispose() => http.Dispose();

        private static Json PlayerValues(Visit visit, Json? data, Json? position, Json? summary) =>
            new Json { ["visit"] = visit.Number, ["data"] = data, ["position"] = position, ["summary"] = summary };

        private static Task<Task> Settled(IEnumerable<Task> tasks) => Task.WhenAny(Task.WhenAll(tasks));

        private static async Task<T> Track<T>(HashSet<Task> underWay, Task<T> task)
        {
            underWay.Add(task);
            try
            {
                return await task;
            }
            finally
            {
                underWay.Remove(task);
            }
        }

        /// <summary>Sends after the visits' earlier writes have been answered, since calls may overtake each other.</summary>
        private async Task<Json> Write(string type, Json message, params Visit[] of)
        {
            string text = message.ToString();
            async Task<Json> Send()
            {
                await Settled(of.Where(lastWrites.ContainsKey).Select(visit => lastWrites[visit]));
                return await Post(type, text);
            }
            Task<Json> write = Send();
            foreach (Visit visit in of) lastWrites[visit] = write;
            try
            {
                return await Track(writes, write);
            }
            finally
            {
                foreach (Visit visit in of.Where(visit => lastWrites.GetValueOrDefault(visit) == write)) lastWrites.Remove(visit);
            }
        }

        private async Task<Json> Post(string type, string text) => (await Send("POST", Http.Path(type), Http.Content(text))).Body;

        private async Task<Answer> Send(string method, string path, HttpContent? content)
        {
            using HttpRequestMessage request = http.Request(method, path, content);
            return await http.Send(request, CancellationToken.None);
        }
    }
}

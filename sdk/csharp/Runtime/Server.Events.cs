#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Worldtree
{
    public sealed partial class Server
    {
        /// <summary>The manager has said which instance this is. Load the map, listen, and call <see cref="Ready"/>.</summary>
        public event Action<Json>? Started;

        /// <summary>Disconnect the player and call <see cref="Leave"/>, at once. Raised once for a visit, with the reason.</summary>
        public event Action<Visit, string>? Evicted;

        /// <summary>Warn the players, save, and call <see cref="Done"/>. It has the reason and the seconds; set no timer of your own.</summary>
        public event Action<string, int>? Draining;

        /// <summary>Another instance wrote a save: its scope, key and revision.</summary>
        public event Action<string, string, long>? Changed;

        /// <summary>A dropped link is back. Load again what others may have changed meanwhile.</summary>
        public event Action? Relinked;

        /// <summary>A message on a topic of <see cref="Subscribe"/>, with scope, topic, data and from.</summary>
        public event Action<Json>? Published;

        /// <summary>Show the message to the players, as plain text. It is followed by who sent it.</summary>
        public event Action<string, string>? Announced;

        /// <summary>All of the world's settings, after one has changed.</summary>
        public event Action<Json>? SettingsChanged;

        /// <summary>A line that somebody has typed at the console, and their id.</summary>
        public event Action<string, string>? Commanded;

        /// <summary>What a handler has thrown. Without a handler of this, it goes to standard error.</summary>
        public event Action<Exception>? Failed;

        /// <summary>The start message: zone, map, channel, max_players, proxy and so on.</summary>
        public Json Start { get; private set; } = Json.Null;

        /// <summary>
        /// Raises the events until the instance is over; the game should then exit. It asks for them from the caller's
        /// thread, by which the wrapper knows that the game has not hung. It throws if the wrapper has gone.
        /// </summary>
        public async Task Run()
        {
            if (SynchronizationContext.Current == null)
            {
                throw new Problem("invalid", "this thread has no SynchronizationContext; call Run on the engine's main thread, or in EventLoop.Run");
            }
            for (Json after = 0; ;)
            {
                string path = $"/messages?after={after}&wait=10s";
                Json page = (await Retry.Repeat(() => Send("GET", path, null), CancellationToken.None)).Body;
                after = page["next"];
                foreach (Json message in page["items"].Items)
                {
                    if (message["type"].AsString() == "over") return;
                    Raise(() => Dispatch(message));
                }
            }
        }

        private void Raise(Action raise)
        {
            try
            {
                raise();
            }
            catch (Exception error)
            {
                (Failed ?? Console.Error.WriteLine)(error);
            }
        }

        private void Dispatch(Json m)
        {
            switch (m["type"].AsString()) // a newer manager may send other types
            {
                case "start":
                    Start = m;
                    Started?.Invoke(m);
                    break;
                case "evict": _ = Evict(m); break;
                case "drain": Draining?.Invoke(m["reason"].AsString(), (int)m["seconds"].AsLong()); break;
                case "changed": Changed?.Invoke(m["scope"].AsString(), m["key"].AsString(), m["revision"].AsLong()); break;
                case "resync": Relinked?.Invoke(); break;
                case "message": Published?.Invoke(m); break;
                case "announce": Announced?.Invoke(m["message"].AsString(), m["from"].AsString()); break;
                case "command": Commanded?.Invoke(m["line"].AsString(), m["from"].AsString()); break;
                case "settings":
                    Start["proxy"]["settings"] = m["settings"];
                    SettingsChanged?.Invoke(m["settings"]);
                    break;
            }
        }

        private async Task Evict(Json evict)
        {
            (string, long) who = (evict["player"].AsString(), evict["visit"].AsLong());
            if (!visits.ContainsKey(who)) // it may have overtaken the answer to its admission
            {
                await Settled(admissions);
                await Task.Yield();
            }
            if (visits.TryGetValue(who, out Visit visit) && !visit.IsEvicted)
            {
                visit.IsEvicted = true;
                Raise(() => Evicted?.Invoke(visit, evict["reason"].AsString()));
            }
        }
    }
}

#nullable enable
using System.Collections.Generic;
using System.Linq;

namespace Worldtree
{
    /// <summary>Something that the manager has sent. The common fields have properties, and <see cref="Body"/> has all.</summary>
    public abstract class Resource
    {
        private protected Resource(Json body) => Body = body;

        public Json Body { get; }

        public override string ToString() => Body.ToString();

        private protected string Text(string key) => Body[key].AsString();
    }

    /// <summary>A world, as players see it.</summary>
    public sealed class Proxy : Resource
    {
        internal Proxy(Json body) : base(body) { }

        public string Id => Text("id");

        public string Code => Text("code");

        public string Name => Text("name");

        /// <summary>sleeping, starting, running, stopping or ended.</summary>
        public string State => Text("state");

        public int Players => (int)Body["players"].AsLong();

        public bool HasPassword => Body["has_password"].AsBool();
    }

    /// <summary>Where to connect, and what to show there: the answer to a join or a travel.</summary>
    public sealed class Seat : Resource
    {
        internal Seat(Json body) : base(body) { }

        /// <summary>A join's ticket. It works once.</summary>
        public string Ticket => Text("ticket");

        public string Host => Body["connection"]["host"].AsString();

        /// <summary>The build's url, filled in.</summary>
        public string Url => Body["connection"]["url"].AsString();

        public string Channel => Text("channel");

        /// <summary>The number of a port, by its name in the build.</summary>
        public int Port(string name = "game") => (int)Body["connection"]["ports"][name].AsLong();

        /// <summary>A traveller's ticket.</summary>
        public string TicketOf(Visit visit) => Body["tickets"][visit.Player].AsString();
    }

    /// <summary>Why a player still waits.</summary>
    public sealed class Progress
    {
        internal Progress(int position, string reason, string detail) => (Position, Reason, Detail) = (position, reason, detail);

        /// <summary>1 is next. It is 0 during an outage or a rate limit.</summary>
        public int Position { get; }

        /// <summary>The queue's reason, or the code of the last call's <see cref="Problem"/>.</summary>
        public string Reason { get; }

        public string Detail { get; }

        public override string ToString() => $"{Reason}, place {Position} {Detail}".TrimEnd();
    }

    /// <summary>Players who are seated together.</summary>
    public sealed class Party : Resource
    {
        internal Party(Json body) : base(body) { }

        /// <summary>What friends join with.</summary>
        public string Code => Text("code");

        public string Leader => Text("leader");

        public IReadOnlyList<string> Members => Body["members"].Items.Select(member => member.AsString()).ToList();

        /// <summary>The world in which the leader plays, or empty. A member who joins it gets their held seat.</summary>
        public string ProxyId => Text("proxy_id");
    }

    /// <summary>A player's, in one realm.</summary>
    public sealed class Character : Resource
    {
        internal Character(Json body) : base(body) { }

        public string Id => Text("id");

        public string Name => Text("name");

        /// <summary>What its game has saved for a selection screen.</summary>
        public Json Summary => Body["summary"];
    }

    /// <summary>One player's stay in this instance, from admission to leave.</summary>
    public sealed class Visit : Resource
    {
        internal Visit(Json body) : base(body) { }

        /// <summary>Whom the ticket was for. Trust this, never what the client says.</summary>
        public string Player => Text("player");

        public string Character => Text("character");

        public long Number => Body["visit"].AsLong();

        /// <summary>The player's save at admission: JSON's null for a newcomer.</summary>
        public Json Data => Body["data"];

        public Json Position => Body["position"];

        /// <summary>Whether the manager has asked for the player to be removed.</summary>
        public bool IsEvicted { get; internal set; }
    }

    /// <summary>A world's or zone's save. Its revision is 0 if there is none.</summary>
    public sealed class Save<T>
    {
        internal Save(long revision, T data) => (Revision, Data) = (revision, data);

        /// <summary>What the next write must name.</summary>
        public long Revision { get; }

        public T Data { get; }
    }
}

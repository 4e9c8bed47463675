// The C# SDK's driver. driver_test.go has the protocol.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;
using Worldtree;

using var control = new TcpClient("127.0.0.1", (int)Number(Environment.GetEnvironmentVariable("CONTROL_PORT")!)) { NoDelay = true };
using var input = new StreamReader(control.GetStream());
using var output = new StreamWriter(control.GetStream()) { AutoFlush = true };
using var server = new Server();
var visits = new Dictionary<string, Visit>();
Client client = null!;
CancellationTokenSource joining = null!;
Thread main = Thread.CurrentThread;

server.Started += async start =>
{
    Say("-", "start", start["zone"].AsString());
    await server.Ready();
    while (await input.ReadLineAsync() is string line) _ = Answer(line.Split('\t'));
};
server.Evicted += (visit, reason) => Say("-", "evicted", visit.Player, reason);
server.Draining += (_, _) => Say("-", "drain");
server.Changed += (_, key, revision) => Say("-", "changed", key, revision);
server.Published += message => Say("-", "message", message["topic"].AsString(), message["data"]);
server.Announced += (message, _) => Say("-", "announce", message);
server.SettingsChanged += settings => Say("-", "settings", settings);
server.Commanded += (line, _) => Say("-", "command", line);
server.Relinked += () => Say("-", "relinked");
EventLoop.Run(server.Run);
Say("-", "over");

void Say(params object[] words) => output.WriteLine(Thread.CurrentThread == main ? string.Join('\t', words) : "-\tanother thread");

async Task Answer(string[] words)
{
    try
    {
        Say(new object[] { words[0], "ok" }.Concat(await Run(words[1], words[2..])).ToArray());
    }
    catch (Exception error)
    {
        Say(words[0], error is Problem problem ? problem.Code : error is OperationCanceledException ? "cancelled" : error.Message);
    }
}

async Task<IEnumerable<object>> Run(string name, string[] a)
{
    static object[] Words(params object[] words) => words;
    static object[] OfSeat(Seat seat) => Words(seat.Ticket, seat.Channel, seat.Port());
    static IEnumerable<object> OfParty(Party? party) => party?.Members.Prepend(party.Code) ?? Array.Empty<string>();
    void Queued(Progress now) => Say("-", "queued", now.Position, now.Reason);
    switch (name)
    {
        case "sign_in": client = new Client(a[0], a[1]); break;
        case "guest": await client.SignInAsGuest(); break;
        case "list": return (await client.Proxies(new Json { ["q"] = a[0] }, 1000)).Select(proxy => proxy.Code);
        case "join": return OfSeat(await client.Join(a[0], Json.Parse(a[1]), Queued, (joining = new()).Token));
        case "quick_play": return OfSeat(await client.QuickPlay(new Json { ["profile"] = a[0] }, Queued));
        case "cancel": joining.Cancel(); break;
        case "create_party": return OfParty(await client.CreateParty());
        case "get_party": return OfParty(await client.GetParty());
        case "join_party": return OfParty(await client.JoinParty(a[0]));
        case "leave_party": await client.LeaveParty(); break;
        case "kick": await client.KickFromParty(a[0]); break;
        case "characters": return (await client.Characters(a[0])).Select(character => character.Name);
        case "create_character": return Words((await client.CreateCharacter(a[0], a[1])).Id);
        case "rename_character": return Words((await client.RenameCharacter(a[0], a[1])).Name);
        case "delete_character": await client.DeleteCharacter(a[0]); break;
        case "admit":
            Visit visit = await server.Admit(a[0]);
            visits[visit.Player] = visit;
            return Words(visit.Player, visit.Character, visit.Data);
        case "save_player": await server.SavePlayer(visits[a[0]], Json.Parse(a[1])); break;
        case "leave": await server.Leave(visits[a[0]], Json.Parse(a[1]), summary: Json.Parse(a[1])); break;
        case "load":
            Save<Json> save = await server.Load("world", a[0]);
            return Words(save.Revision, save.Data);
        case "save": return Words(await server.Save("world", a[0], Number(a[1]), Json.Parse(a[2])));
        case "load_bytes":
            Save<byte[]> binary = await server.LoadBytes("world", a[0]);
            return Words(binary.Revision, Convert.ToHexString(binary.Data).ToLowerInvariant());
        case "save_bytes": return Words(await server.SaveBytes("world", a[0], Number(a[1]), Convert.FromHexString(a[2])));
        case "commit":
            Json data = Json.Parse(a[3]);
            return (await server.Commit(Server.PlayerPart(visits[a[0]], data), Server.SharedPart("world", a[1], Number(a[2]), data))).Cast<object>();
        case "subscribe": await server.Subscribe("realm", a[0]); break;
        case "unsubscribe": await server.Unsubscribe("realm", a[0]); break;
        case "publish": await server.Publish("realm", a[0], Json.Parse(a[1])); break;
        case "travel": return Words((await server.Travel(new[] { visits[a[0]] }, new Json { ["proxy"] = a[1] })).TicketOf(visits[a[0]]));
        case "joinable": await server.SetJoinable(a[0] == "true"); break;
        case "done": await server.Done(); break;
    }
    return Words();
}

static long Number(string text) => Json.Parse(text).AsLong();

// A player who lists the worlds, joins the one that is named, and digs once.
using System;
using System.IO;
using System.Net.Sockets;
using Worldtree;

using var client = new Client(
    Environment.GetEnvironmentVariable("WORLDTREE_URL") ?? "http://127.0.0.1:7400",
    Environment.GetEnvironmentVariable("WORLDTREE_TOKEN") ?? "");
if (client.Token.Length == 0) await client.SignInAsGuest();
foreach (Proxy world in await client.Proxies()) Console.WriteLine($"{world.Code}: {world.Name}, {world.State}");
if (args.Length == 0) return;

Seat seat = await client.Join(args[0], progress: progress => Console.WriteLine($"waiting: {progress}"));
using var game = new TcpClient(seat.Host, seat.Port());
using var input = new StreamReader(game.GetStream());
using var output = new StreamWriter(game.GetStream()) { AutoFlush = true };
foreach (string line in new[] { seat.Ticket, "dig" })
{
    output.WriteLine(line);
    Console.WriteLine(input.ReadLine());
}

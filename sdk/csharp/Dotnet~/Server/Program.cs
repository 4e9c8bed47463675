// A game server. A player sends a ticket as a line, and digs for gold with each further one.
using System;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;
using Worldtree;

using var server = new Server();
var listener = new TcpListener(IPAddress.Parse(Server.BindAddress), Server.Port());
var playing = new Dictionary<Socket, Task>();
var sockets = new Dictionary<Visit, Socket>();
bool draining = false;

server.Started += async start =>
{
    listener.Start();
    await server.Ready();
    while (await listener.AcceptSocketAsync() is var socket && !draining) playing[socket] = Play(socket);
    listener.Stop();
};
server.Evicted += (visit, reason) => Disconnect(sockets.GetValueOrDefault(visit));
server.Draining += async (reason, seconds) =>
{
    draining = true;
    foreach (Socket socket in playing.Keys) Disconnect(socket);
    await Task.WhenAll(playing.Values);
    await server.Done("saved");
};
EventLoop.Run(server.Run);

async Task Play(Socket socket)
{
    await Task.Yield(); // so that it is listed before it can end
    using var stream = new NetworkStream(socket, ownsSocket: true);
    using var input = new StreamReader(stream);
    var output = new StreamWriter(stream) { AutoFlush = true };
    Visit? visit = null;
    long gold = 0;
    try
    {
        try
        {
            visit = await server.Admit(await input.ReadLineAsync() ?? "");
            (sockets[visit], gold) = (socket, visit.Data["gold"].AsLong());
            await output.WriteLineAsync($"welcome {visit.Player}");
            while (await input.ReadLineAsync() != null) await output.WriteLineAsync($"gold {++gold}");
        }
        catch (IOException lost)
        {
            Console.WriteLine(lost.Message);
        }
        if (visit != null && sockets.Remove(visit)) await server.Leave(visit, new Json { ["gold"] = gold });
    }
    catch (Problem problem)
    {
        Console.WriteLine($"{problem.Code}: {problem.Message}");
    }
    playing.Remove(socket);
}

static void Disconnect(Socket? socket)
{
    try
    {
        socket?.Shutdown(SocketShutdown.Both);
    }
    catch (SocketException)
    {
        // The player has gone already.
    }
}

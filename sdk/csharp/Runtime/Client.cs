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
    /// The player's half. A refusal is thrown as a <see cref="Problem"/>, after a few tries if the call is safe to
    /// repeat. A proxy is named by its id or its code.
    /// </summary>
    public sealed partial class Client : IDisposable
    {
        private readonly Http http;

        /// <param name="url">The manager's. It may have a path prefix.</param>
        /// <param name="token">The player's, or empty to browse without one.</param>
        public Client(string url, string token = "") => (http, Token) = (new Http(url, local: false), token);

        /// <summary>Each attempt reads it anew, so it can be replaced while a join waits.</summary>
        public string Token { get; set; }

        /// <summary>Makes a new player, sets <see cref="Token"/> and returns their id. Keep the token: it is their only key.</summary>
        public Task<string> SignInAsGuest(CancellationToken cancel = default) => UseToken("/v1/guest", cancel);

        /// <summary>Sets <see cref="Token"/> to a new one for the same guest.</summary>
        public Task<string> RenewGuest(CancellationToken cancel = default) => UseToken("/v1/guest/renew", cancel);

        /// <summary>Lists up to <paramref name="limit"/> worlds. The filter has the keys of GET /v1/proxies, such as q and has_room.</summary>
        public async Task<IReadOnlyList<Proxy>> Proxies(Json? filter = null, int limit = 50, CancellationToken cancel = default) =>
            (await List("/v1/proxies", filter, limit, cancel)).Select(item => new Proxy(item)).ToList();

        /// <summary>Creates one world from its name, profile and more, even if an answer is lost.</summary>
        public async Task<Proxy> CreateProxy(Json proxy, CancellationToken cancel = default) =>
            new Proxy(await Create("/v1/proxies", proxy, cancel));

        /// <summary>Starts a party, leaving any other.</summary>
        public async Task<Party> CreateParty(CancellationToken cancel = default) => new Party(await Create("/v1/parties", null, cancel));

        /// <summary>Reads the player's party, which is null if they are in none.</summary>
        public async Task<Party?> GetParty(CancellationToken cancel = default)
        {
            try
            {
                return new Party(await Call("GET", "/v1/party", null, cancel));
            }
            catch (Problem problem) when (problem.Code == "not_found")
            {
                return null;
            }
        }

        public async Task<Party> JoinParty(string code, CancellationToken cancel = default) =>
            new Party(await Call("POST", Http.Path("v1", "parties", code, "join"), null, cancel));

        public Task LeaveParty(CancellationToken cancel = default) => Call("DELETE", "/v1/party", null, cancel);

        /// <summary>Removes a member, which changes the party's code. It is for the leader.</summary>
        public Task KickFromParty(string member, CancellationToken cancel = default) =>
            Call("DELETE", Http.Path("v1", "party", "members", member), null, cancel);

        /// <summary>Lists the player's characters in a realm, by name.</summary>
        public async Task<IReadOnlyList<Character>> Characters(string realm, CancellationToken cancel = default) =>
            (await List("/v1/characters", new Json { ["realm"] = realm }, int.MaxValue, cancel)).Select(item => new Character(item)).ToList();

        /// <summary>It is tried once, since its own first attempt would have taken the name.</summary>
        public async Task<Character> CreateCharacter(string realm, string name, CancellationToken cancel = default) =>
            new Character((await Send("POST", "/v1/characters", new Json { ["realm"] = realm, ["name"] = name }.ToString(), null, cancel)).Body);

        /// <summary>Renames a character that is offline.</summary>
        public async Task<Character> RenameCharacter(string id, string name, CancellationToken cancel = default) =>
            new Character(await Call("PATCH", Http.Path("v1", "characters", id), new Json { ["name"] = name }, cancel));

        /// <summary>Deletes a character that is offline, with its saves.</summary>
        public Task DeleteCharacter(string id, CancellationToken cancel = default) =>
            Call("DELETE", Http.Path("v1", "characters", id), null, cancel);

        /// <summary>Calls any route that is safe to repeat. The path starts with /v1, and is already escaped.</summary>
        public Task<Json> Call(string method, string path, Json? body = null, CancellationToken cancel = default) =>
            Repeat(method, path, body?.ToString(), null, cancel);

        public void Dispose() => http.Dispose();

        private async Task<string> UseToken(string path, CancellationToken cancel)
        {
            Json guest = await Call("POST", path, null, cancel);
            Token = guest["token"].AsString();
            return guest["player"].AsString();
        }

        private Task<Json> Create(string path, Json? body, CancellationToken cancel) =>
            Repeat("POST", path, body?.ToString(), Guid.NewGuid().ToString("N"), cancel);

        /// <summary>Reads on past the manager's short and empty pages.</summary>
        private async Task<List<Json>> List(string path, Json? filter, int limit, CancellationToken cancel)
        {
            static string Pair(string key, string value) => $"&{Uri.EscapeDataString(key)}={Uri.EscapeDataString(value)}";
            string query = string.Concat((filter ?? Json.Null).Members.Select(
                pair => Pair(pair.Key, pair.Value.ToString()[0] == '"' ? pair.Value.AsString() : pair.Value.ToString())));
            var items = new List<Json>();
            for (string cursor = ""; items.Count < limit;)
            {
                string rest = cursor.Length > 0 ? query + Pair("cursor", cursor) : query;
                Json page = await Call("GET", $"{path}?limit={Math.Min(limit - items.Count, 200)}{rest}", null, cancel);
                items.AddRange(page["items"].Items);
                string next = page["next_cursor"].AsString();
                if (next.Length == 0) break;
                cursor = next != cursor ? next
                    : throw new Problem("internal", "the list does not move on; check that no cache in front of the manager ignores the query");
            }
            return items;
        }

        private async Task<Json> Repeat(string method, string path, string? body, string? idempotencyKey, CancellationToken cancel) =>
            (await Retry.Repeat(() => Send(method, path, body, idempotencyKey, cancel), cancel)).Body;

        private async Task<Answer> Send(string method, string path, string? body, string? idempotencyKey, CancellationToken cancel)
        {
            string token = Token.Trim();
            if (token.Any(c => c is < '!' or > '~')) throw new Problem("unauthenticated", "that is not a token; give the JWT alone");
            using HttpRequestMessage request = http.Request(method, path, Http.Content(body));
            if (token.Length > 0) request.Headers.Add("Authorization", "Bearer " + token);
            if (idempotencyKey != null) request.Headers.Add("Idempotency-Key", idempotencyKey);
            return await http.Send(request, cancel);
        }
    }
}

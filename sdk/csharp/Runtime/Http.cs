#nullable enable
using System;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Worldtree
{
    /// <summary>Makes single calls, and turns whatever goes wrong into a <see cref="Problem"/>.</summary>
    internal sealed class Http : IDisposable
    {
        private readonly HttpClient client;
        private readonly string url;
        private readonly string name;

        /// <param name="local">The local API's URL is a secret, and no proxy may see it.</param>
        public Http(string url, bool local)
        {
            this.url = url.Trim().TrimEnd('/');
            name = local ? "the wrapper" : this.url;
            if (!Uri.TryCreate(this.url, UriKind.Absolute, out Uri uri) || uri.Scheme is not ("http" or "https") ||
                uri.UserInfo.Length + uri.Query.Length > 0)
            {
                throw new Problem("invalid", "the URL must start with http: or https:, and have a host but no password or query");
            }
            // Mono allows a host only a few connections, and some calls are held for long.
            ServicePointManager.FindServicePoint(uri).ConnectionLimit = 1024;
            // Following a redirect would turn a POST into a GET.
            client = new HttpClient(new HttpClientHandler { AllowAutoRedirect = false, UseProxy = !local })
            {
                Timeout = local ? Timeout.InfiniteTimeSpan : TimeSpan.FromSeconds(35),
            };
        }

        /// <summary>Whether worldtree has ever answered, which tells an outage from a wrong URL.</summary>
        public bool Answered { get; private set; }

        /// <summary>Makes a path in which each part stays one segment.</summary>
        public static string Path(params string[] parts) => parts.Any(part => part is null or "" or "." or "..")
            ? throw new Problem("invalid", "an id, a code or a key must not be empty, \".\" or \"..\"")
            : string.Concat(parts.Select(part => "/" + Uri.EscapeDataString(part)));

        public static HttpContent? Content(string? json) => json == null ? null : new StringContent(json, Encoding.UTF8, "application/json");

        public HttpRequestMessage Request(string method, string path, HttpContent? content = null) =>
            new HttpRequestMessage(new HttpMethod(method), url + path) { Content = content };

        public async Task<Answer> Send(HttpRequestMessage request, CancellationToken cancel)
        {
            Answer answer;
            try
            {
                using HttpResponseMessage response = await client.SendAsync(request, cancel).ConfigureAwait(false);
                answer = new Answer(response, await response.Content.ReadAsByteArrayAsync().ConfigureAwait(false));
            }
            catch (Exception cause) when (cause is HttpRequestException or OperationCanceledException or WebException or System.IO.IOException)
            {
                cancel.ThrowIfCancellationRequested();
                throw new Problem("unreachable", $"{name} cannot be reached", cause);
            }
            Problem? refusal = answer.Status is >= 200 and < 300 ? null : Refusal(answer);
            Answered |= refusal == null;
            if (refusal == null) return answer;
            refusal.RetryAfter = answer.RetryAfter;
            throw refusal;
        }

        public void Dispose() => client.Dispose();

        private Problem Refusal(Answer answer)
        {
            Json body = answer.JsonOrNull();
            if (body["code"].AsString().Length > 0)
            {
                Answered = true;
                return new Problem(body["code"].AsString(), body["detail"].AsString()) { Field = body["field"].AsString() };
            }
            return answer.Status switch // from a load balancer, or some other server
            {
                429 => new Problem("rate_limited", $"{name} answered 429; try again shortly"),
                >= 502 and <= 504 => new Problem("unreachable", $"{name} answered {answer.Status}; try again shortly"),
                _ => new Problem("internal", $"{name} answered {answer.Status}; check that this is a worldtree manager's URL"),
            };
        }
    }

    internal sealed class Answer
    {
        public Answer(HttpResponseMessage response, byte[] bytes)
        {
            Status = (int)response.StatusCode;
            Bytes = bytes;
            RetryAfter = response.Headers.RetryAfter?.Delta ?? TimeSpan.Zero;
            bool named = response.Headers.TryGetValues("Worldtree-Revision", out var values);
            Revision = named && long.TryParse(values.First(), out long revision) ? revision : 0;
        }

        public int Status { get; }

        public byte[] Bytes { get; }

        public TimeSpan RetryAfter { get; }

        public long Revision { get; }

        public Json Body => Status == 204 ? Json.Null
            : JsonOrNull() is { IsNull: false } body ? body
            : throw new Problem("internal", "the answer is not a worldtree manager's; check the URL");

        public Json JsonOrNull()
        {
            try
            {
                return Json.Parse(Encoding.UTF8.GetString(Bytes));
            }
            catch (Problem)
            {
                return Json.Null;
            }
        }
    }
}

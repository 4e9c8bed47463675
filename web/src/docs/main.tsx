import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import "../ui/theme.css";
import "./docs.css";
import { useListener } from "../lib/hooks";
import { useLoad } from "../lib/load";
import { Empty, Failure, Loading, Shell } from "../ui";
import { fetchSpec, matches, routesOf, type Spec } from "./openapi";
import { RouteView } from "./route";

const tagId = (tag: string): string => `tag-${tag.toLowerCase().replace(/\W+/g, "-")}`;

function Reference({ spec }: { spec: Spec }) {
  const [query, setQuery] = useState("");
  const [linked, setLinked] = useState(location.hash.slice(1));
  useListener(window, "hashchange", () => setLinked(location.hash.slice(1)));
  useEffect(() => {
    document.getElementById(linked)?.scrollIntoView();
  }, [linked]);

  const routes = routesOf(spec).filter((route) => matches(spec, route, query));
  const tags = [...new Set(routes.map((route) => route.tag))];
  const under = (tag: string): typeof routes => routes.filter((route) => route.tag === tag);
  return (
    <div class="docs">
      <aside class="stack">
        <input
          type="search"
          aria-label="Search the routes"
          placeholder="Search the routes"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <nav aria-label="Groups">
          {tags.map((tag) => (
            <a key={tag} href={`#${tagId(tag)}`}>{tag} <small class="muted">{under(tag).length}</small></a>
          ))}
        </nav>
      </aside>
      <div class="stack docs-groups">
        <header class="stack">
          <h1>API reference</h1>
          <p class="muted">
            Send a token as <code>Authorization: Bearer TOKEN</code>; <code>worldtree token</code> prints one. Refusals
            are RFC 9457 problems with a stable <code>code</code>. To generate a client, use{" "}
            <a href="openapi.json">openapi.json</a>.
          </p>
        </header>
        {tags.length === 0 && <Empty title="No route matches">Try a part of a path, such as “join”.</Empty>}
        {tags.map((tag) => (
          <section key={tag} id={tagId(tag)}>
            <h2>{tag}</h2>
            <div class="card">
              {under(tag).map((route) => (
                <RouteView key={route.operationId} spec={spec} route={route} linked={route.operationId === linked} />
              ))}
            </div>
          </section>
        ))}
      </div>
    </div>
  );
}

function Docs() {
  const { data, error, reload } = useLoad(fetchSpec, []);
  return (
    <Shell title="API reference">
      {data ? <Reference spec={data} /> : error ? <Failure error={error} retry={reload} /> : <Loading />}
    </Shell>
  );
}

render(<Docs />, document.getElementById("app") ?? document.body);

import { useState } from "preact/hooks";
import { Field } from "../ui";
import type { Session } from "./session";

export function SignIn({ session }: { session: Session }) {
  const [token, setToken] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    session.signIn(token);
  };
  return (
    <form class="card stack sign-in" onSubmit={submit}>
      <h1>Sign in to the console</h1>
      <Field label="Admin token" hint="It is kept in this tab only." error={session.refusal}>
        <input type="password" autocomplete="off" required autofocus value={token}
          onInput={(e) => setToken(e.currentTarget.value)} />
      </Field>
      <button class="primary">Sign in</button>
      <p class="muted">To make one, run this with the manager's secret:</p>
      <pre class="log">worldtree token --sub NAME --role admin</pre>
    </form>
  );
}

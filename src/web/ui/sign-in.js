// Signing in without leaving the page, so that a session which ends in the middle of an edit costs nothing.

import { useEffect, useState } from "preact/hooks";

import { Problem } from "../lib/api.js";
import { html } from "../lib/html.js";
import { useLoad } from "../lib/load.js";
import { departure, loadSession, session, signIn, signInWithToken, takesDocmostAccounts } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { sentence } from "../lib/words.js";
import { Field, Form } from "./controls.js";

/** Here a refusal is about what was typed, and does not mean that a session has ended. @param {Promise<void>} attempt @param {string} [words] */
async function explained(attempt, words) {
  try {
    await attempt;
  } catch (error) {
    if (error instanceof Problem && error.code === "unauthorized") throw new Error(words ?? sentence(error.message), { cause: error });
    throw error;
  }
}

function WithAccount() {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  return html`
    <${Form} submit="Sign in with DocMost" busy="Signing in…" onSubmit=${() => explained(signIn({ email, password }))}>
      <${Field} label="Email" type="email" autocomplete="username" required value=${email} onValue=${setEmail} />
      <${Field} label="Password" type="password" autocomplete="current-password" required
        value=${password} onValue=${setPassword} hint="Almanac keeps the session, and never the password." />
    <//>
    <p class="divider">or</p>
  `;
}

function WithSecret() {
  const [secret, setSecret] = useState("");
  const submit = () => {
    if (secret.includes("code=")) return signIn({ code: secret });
    return explained(signInWithToken(secret.trim()), "That token is wrong or revoked.");
  };
  const hint = html`Whoever runs Almanac can make you a link, with <code>almanac people add</code>.`;
  return html`
    <${Form} submit="Sign in" onSubmit=${submit}>
      <${Field} label="Token or sign-in link" type="password" autocomplete="off" required autofocus pattern="[ -~]+"
        value=${secret} onValue=${setSecret} hint=${hint} />
    <//>
  `;
}

export function SignIn() {
  const { data: hasWiki } = useLoad("ways", takesDocmostAccounts);
  useEffect(() => {
    // A link may have been opened in another tab, or a sign-out may wait to be sent. If not, the form simply stays.
    const look = () => loadSession().catch(() => {});
    if (session.value && !departure.value) look();
    const listening = new AbortController();
    for (const name of ["focus", "online"]) addEventListener(name, look, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return html`
    <div class="sign-in">
      ${useStore(departure) === "untold" && html`
        <p class="warning" role="alert">
          You are signed out of this page. Almanac cannot be reached, so your session ends when this page next reaches it.
        </p>
      `}
      ${hasWiki && html`<${WithAccount} />`}
      <${WithSecret} />
    </div>
  `;
}

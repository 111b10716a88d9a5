import { type FormEvent, useEffect } from "react";
import { api } from "../../api/client";
import { Refusal } from "../../components/Feedback";
import logo from "../../shell/logo.svg";
import "./sign-in.css";

// The server puts it there when OIDC fails.
const refusal = document.querySelector<HTMLMetaElement>("meta[name=refusal]")?.content;
if (refusal) history.replaceState(null, "", "/sign-in");

const wanted = () => (location.pathname === "/sign-in" ? "/" : location.pathname + location.search);

const focus = (input: HTMLInputElement | null) => input?.focus();

export default function SignIn({ ended }: { ended: boolean }) {
  const ways = api.useQuery("get", "/api/sign-in");
  const { mutate, error, isPending, isIdle } = api.useMutation("post", "/api/sign-in", {
    // A new page, so that nothing stays in memory from whoever was here before.
    onSuccess: () => location.replace(location.origin + wanted()),
  });

  useEffect(() => {
    document.title = "Sign in · Cauce";
    function followLink() {
      const code = location.pathname === "/sign-in" && location.hash.slice(1);
      if (!code) return;
      history.replaceState(null, "", "/sign-in");
      mutate({ body: { code } });
    }
    addEventListener("hashchange", followLink);
    dispatchEvent(new Event("hashchange"));
    return () => removeEventListener("hashchange", followLink);
  }, [mutate]);

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    mutate({ body: { name: String(form.get("name")), password: String(form.get("password")) } });
  }

  if (ways.isPending) return null;
  const oidc = ways.data?.oidc;
  return (
    <main className="sign-in">
      <form className="card stack" onSubmit={submit}>
        <h1 className="row">
          <img src={logo} alt="" width="28" height="28" /> Sign in to Cauce
        </h1>
        {ended && !error && (
          <p className="notice" role="status">
            Your session has ended. Sign in to go on where you were.
          </p>
        )}
        {refusal && isIdle && (
          <p className="notice danger problem" role="alert">
            {refusal}
          </p>
        )}
        <Refusal error={error ?? ways.error} />
        {oidc && (
          <a className="button primary" href={`${oidc.url}?next=${encodeURIComponent(wanted())}`}>
            Sign in with {oidc.label}
          </a>
        )}
        {ways.data?.passwords && (
          <>
            {oidc && <p className="faint sign-in-or">or</p>}
            <label className="field">
              Name
              <input name="name" autoComplete="username" autoCapitalize="none" ref={focus} required />
            </label>
            <label className="field">
              Password
              <input name="password" type="password" autoComplete="current-password" required />
            </label>
            <button type="submit" className={oidc ? undefined : "primary"} disabled={isPending}>
              Sign in
            </button>
          </>
        )}
        <p className="muted">
          {ways.data?.passwords || oidc ? "Cannot get in?" : "Nobody has a password yet."} Where the server
          runs, <code className="number">cauce users link</code> prints a link that signs you in.
        </p>
      </form>
    </main>
  );
}

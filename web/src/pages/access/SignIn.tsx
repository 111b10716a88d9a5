import { type FormEvent, useEffect } from "react";
import { api } from "../../api/client";
import { Refusal } from "../../components/Feedback";
import logo from "../../shell/logo.svg";
import "./sign-in.css";

const wanted = () => (location.pathname === "/sign-in" ? "/" : location.pathname + location.search);

export default function SignIn() {
  const ways = api.useQuery("get", "/api/sign-in");
  const { mutate, error, isPending } = api.useMutation("post", "/api/sign-in", {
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

  return (
    <main className="sign-in">
      <form className="card stack" onSubmit={submit}>
        <h1 className="row">
          <img src={logo} alt="" width="28" height="28" /> Sign in to Cauce
        </h1>
        <Refusal error={error ?? ways.error} />
        <label className="field">
          Name
          <input name="name" autoComplete="username" required />
        </label>
        <label className="field">
          Password
          <input name="password" type="password" autoComplete="current-password" required />
        </label>
        <button type="submit" className="primary" disabled={isPending}>
          Sign in
        </button>
        {ways.data?.oidc && (
          <a className="button" href={`${ways.data.oidc.url}?next=${encodeURIComponent(wanted())}`}>
            {ways.data.oidc.label}
          </a>
        )}
        <p className="muted">
          No account yet? Where the server runs, <code>cauce users link</code> prints a link that signs you
          in.
        </p>
      </form>
    </main>
  );
}

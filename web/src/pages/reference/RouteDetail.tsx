import { Copyable } from "../access/Copyable";
import { bodyOf, curl, type Named, type Route, typeName } from "./description";
import { Member, Prose, Shape } from "./Shape";

function who({ "x-role": role = "admin", "x-scope": scope }: Route): string {
  if (role === "anyone") return "Anyone may call it, without signing in.";
  if (role === "owner") return "Only the home's owner may call it, with the token in server.json.";
  if (role === "admin") return "Needs the role admin.";
  const limited = !scope ? "is refused" : scope === "shared" ? "may call it" : "gets only its own";
  return `Needs the role ${role} or above. A role that is limited to some workflows ${limited}.`;
}

export function RouteDetail({ route, named }: { route: Route; named: Named }) {
  const body = bodyOf(route);
  return (
    <article className="route-detail">
      <section>
        <h2>
          <span data-method={route.method}>{route.method}</span> {route.path}
        </h2>
        <p>
          {route.summary[0] + route.summary.slice(1).toLowerCase()}. {who(route)}
        </p>
        <Prose text={route.description} />
      </section>
      <Copyable text={curl(route, named)} />
      {route.parameters && (
        <section>
          <h3>Parameters</h3>
          <div className="shape">
            {route.parameters.map(({ name, in: place, required, schema }) => (
              <Member
                key={name}
                name={name}
                note={`in the ${place}${required ? ", required" : ""}`}
                schema={schema}
                named={named}
              />
            ))}
          </div>
        </section>
      )}
      {body && (
        <section>
          <h3>Body</h3>
          <Shape schema={body} named={named} sent />
        </section>
      )}
      {Object.entries(route.responses).map(([status, { content = {} }]) => {
        const [media, { schema } = { schema: undefined }] = Object.entries(content)[0] ?? ["no body"];
        return (
          <section key={status}>
            <h3>
              {status === "default" ? "Refusal" : `Answer ${status}`}{" "}
              <code className="faint">
                {schema && media === "application/json" ? typeName(schema, named) : media}
              </code>
            </h3>
            {schema && <Shape schema={schema} named={named} />}
          </section>
        );
      })}
    </article>
  );
}

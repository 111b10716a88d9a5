import { type ComponentType, useEffect, useState } from "react";
import { Loading } from "../components/Feedback";

/** Load a component when it is first shown. React's own `lazy` keeps each fallback up for 300 ms. */
export function lazy<Props extends object>(load: () => Promise<{ default: ComponentType<Props> }>) {
  let Loaded: ComponentType<Props> | undefined;
  async function preload() {
    Loaded = (await load()).default;
  }
  function Lazy(props: Props) {
    const [, settle] = useState<unknown>();
    useEffect(() => {
      // Thrown while the state is updated, an error reaches the page's boundary.
      const fail = (error: unknown) =>
        settle(() => {
          throw error;
        });
      void preload().then(() => settle(true), fail);
    }, []);
    return Loaded ? <Loaded {...props} /> : <Loading />;
  }
  return Object.assign(Lazy, { preload });
}

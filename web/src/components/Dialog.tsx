import { type ReactNode, useEffect, useId, useRef } from "react";

type Props = { title: string; onClose: () => void; children: ReactNode; className?: string };

/** Open for as long as it is rendered. The browser keeps the focus in it, and closes it on Escape. */
export function Dialog({ title, onClose, children, className }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    element.current?.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={element} className={className} aria-labelledby={heading} onClose={onClose} closedby="any">
      <h2 id={heading}>{title}</h2>
      {children}
    </dialog>
  );
}

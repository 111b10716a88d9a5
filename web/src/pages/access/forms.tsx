/** Buttons that open a form or ask before they act. */

import { useMutation } from "@tanstack/react-query";
import { type ComponentProps, type FormEvent, type ReactNode, useId, useState } from "react";
import { Dialog } from "../../components/Dialog";
import { Refusal } from "../../components/Feedback";

/** What was entered, by the fields' names. A box that is not ticked is missing. */
export type Entered = Record<string, string | undefined> &
  Record<"name" | "role" | "password" | "current_password" | "value" | "workflows", string>;

type Props = {
  label: string;
  title: string;
  /** On the button that sends the form. */
  verb?: string;
  look?: string;
  danger?: boolean;
  send: (entered: Entered) => Promise<unknown>;
  children: ReactNode;
};

export function FormButton({ label, look = "quiet small", ...form }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={look} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

export function AddButton({ noun, ...form }: { noun: string } & Pick<Props, "send" | "children">) {
  return (
    <FormButton label={`Add ${noun}`} title={`Add a ${noun}`} verb="Add" look="primary push" {...form} />
  );
}

/** Its children say what will follow. */
export function ConfirmButton(props: { verb: string; what: string } & Pick<Props, "send" | "children">) {
  const { verb, what, send, children } = props;
  return (
    <FormButton label={verb} title={`${verb} ${what}?`} verb={verb} danger send={send}>
      <p>{children}</p>
    </FormButton>
  );
}

function FormDialog(props: Omit<Props, "label"> & { onClose: () => void }) {
  const { title, verb = "Save", danger, send, children, onClose } = props;
  // It holds what was entered, which may be a secret, so it is not kept.
  const sending = useMutation({ mutationFn: send, onSuccess: onClose, gcTime: 0 });
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    sending.mutate(Object.fromEntries(new FormData(event.currentTarget)) as Entered);
  }
  return (
    <Dialog title={title} onClose={onClose} className="access-dialog">
      <form className="stack" onSubmit={submit} autoComplete="off" spellCheck={false}>
        {children}
        <Refusal error={sending.error} />
        <footer>
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" className={danger ? "danger" : "primary"} disabled={sending.isPending}>
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

type Tag = "input" | "textarea" | "select";
type FieldProps<As extends Tag> = { label: string; hint?: ReactNode; as?: As } & ComponentProps<As>;

export function Field<As extends Tag = "input">({ label, hint, as, ...control }: FieldProps<As>) {
  const id = useId();
  const Control: string = as ?? "input";
  const named: object = { ...control, id, "aria-describedby": hint ? `${id}-hint` : undefined };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <Control {...named} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Tick({ label, ...box }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="row">
      <input type="checkbox" {...box} /> {label}
    </label>
  );
}

export const NewPassword = (props: FieldProps<"input">) => (
  <Field type="password" autoComplete="new-password" minLength={10} {...props} />
);

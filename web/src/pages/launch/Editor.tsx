import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useEffectEvent, useRef } from "react";
import type { Draft } from "./draft";

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

// The editor's own marks are images in data: URLs, which the page's policy forbids.
const THEME = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
  ".cm-gutters": { background: "var(--sunken)", color: "var(--faint)", borderColor: "var(--line)" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".cm-tooltip": { background: "var(--raised)", borderColor: "var(--line-strong)" },
  ".cm-lintRange": { backgroundImage: "none", textUnderlineOffset: "3px" },
  ".cm-lintRange-error": { textDecoration: "underline wavy var(--bad)" },
  ".cm-lintRange-info": { textDecoration: "underline dotted var(--warn)" },
  ".cm-lint-marker": { content: "normal", width: "8px", height: "8px", margin: "3px" },
  ".cm-lint-marker-error": { background: "var(--bad)" },
  ".cm-lint-marker-info": { border: "1.5px solid var(--warn)", borderRadius: "50%" },
});

export default function Editor({ draft }: { draft: Draft }) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent(draft.setText);
  const { text, findings, checking } = draft;
  const current = useEffectEvent(() => text);

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: current(),
      extensions: [
        EditorView.cspNonce.of(
          document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "",
        ),
        EditorView.contentAttributes.of({ "aria-label": "Config as YAML" }),
        EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
        lintGutter(),
        lineNumbers(),
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        placeholder("name: value"),
        yaml(),
        syntaxHighlighting(COLOURS),
        THEME,
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useEffect(() => {
    const editor = view.current;
    // While it has the focus, `text` can only be behind what has been typed.
    if (editor && !editor.hasFocus && editor.state.doc.toString() !== text) {
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: text } });
    }
  }, [text]);

  useEffect(() => {
    const editor = view.current;
    // Until the answer for this text is in, the old marks move with their lines.
    if (!editor || checking) return;
    const { doc } = editor.state;
    const marks = findings.flatMap(({ line, due, message }): Diagnostic[] => {
      if (line === null) return [];
      const { from, to, text } = doc.line(Math.min(line, doc.lines));
      return [{ from: from + Math.max(text.search(/\S/), 0), to, severity: due ? "info" : "error", message }];
    });
    editor.dispatch(setDiagnostics(editor.state, marks));
  }, [findings, checking]);

  return <div ref={parent} className="config-editor" />;
}

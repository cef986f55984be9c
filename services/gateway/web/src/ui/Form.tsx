import type {
  ComponentChildren,
  GenericEventHandler,
  InputHTMLAttributes,
  TargetedSubmitEvent,
} from "preact";
import { useId, useState } from "preact/hooks";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { explain } from "./toast";

export interface Values {
  text(name: string): string;
  all(name: string): string[];
  files(name: string): File[];
  has(name: string): boolean;
}

interface FormProps {
  submit: string;
  onSubmit: (values: Values) => unknown;
  cancel?: string;
  onCancel?: () => unknown;
  danger?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

/** A form that shows why its submission failed, and keeps what was typed. */
export function Form({
  submit,
  onSubmit,
  cancel = "Cancel",
  onCancel,
  danger,
  disabled,
  children,
}: FormProps) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState("");
  const send = async (event: TargetedSubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (busy) return;
    const data = new FormData(event.currentTarget);
    setBusy(true);
    setProblem("");
    try {
      await onSubmit({
        text: (name) => String(data.get(name) ?? ""),
        all: (name) => data.getAll(name).map(String),
        files: (name) => data.getAll(name).filter((entry) => entry instanceof File),
        has: (name) => data.has(name),
      });
    } catch (failure) {
      setProblem(explain(failure));
    }
    setBusy(false);
  };
  return (
    <form class="stack" onSubmit={send}>
      {children}
      {problem && <Notice tone="bad" text={problem} />}
      <footer class={onCancel ? "row wrap end" : "stack"}>
        {onCancel && <Button onClick={onCancel}>{cancel}</Button>}
        <button type="submit" class={danger ? "danger" : "primary"} disabled={disabled || busy}>
          {submit}
        </button>
      </footer>
    </form>
  );
}

interface Labelled {
  label: string;
  name: string;
  hint?: string;
}

function Labelling(props: Labelled & { control: (link: { id: string; name: string }) => ComponentChildren }) {
  const id = useId();
  const link = { id, name: props.name, "aria-describedby": props.hint && `${id}-hint` };
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {props.control(link)}
      {props.hint && (
        <small id={`${id}-hint`} class="muted">
          {props.hint}
        </small>
      )}
    </div>
  );
}

export function Field({ label, name, hint, ...input }: Labelled & InputHTMLAttributes<HTMLInputElement>) {
  return <Labelling {...{ label, name, hint }} control={(link) => <input required {...link} {...input} />} />;
}

export function TextArea({ initial, ...labelled }: Labelled & { initial?: string }) {
  return (
    <Labelling {...labelled} control={(link) => <textarea rows={5} defaultValue={initial} {...link} />} />
  );
}

export type Options = readonly (readonly [value: string, label: string])[];

export function Select({ options, initial, ...labelled }: Labelled & { options: Options; initial?: string }) {
  const [value, setValue] = useState(initial ?? options[0]?.[0]);
  return (
    <Labelling
      {...labelled}
      control={(link) => (
        <select {...link} value={value} onChange={(event) => setValue(event.currentTarget.value)}>
          <OptionList options={options} />
        </select>
      )}
    />
  );
}

export function OptionList({ options }: { options: Options }) {
  return options.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

interface Tick {
  value?: string;
  checked?: boolean;
  defaultChecked?: boolean;
  required?: boolean;
  onChange?: GenericEventHandler<HTMLInputElement>;
}

export function Choice({ label, hint, ...input }: Labelled & Tick) {
  return (
    <label class="choice">
      <input type="checkbox" {...input} />
      <span>
        {label}
        {hint && <small class="muted">{hint}</small>}
      </span>
    </label>
  );
}

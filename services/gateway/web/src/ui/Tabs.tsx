interface Props<T> {
  label: string;
  tabs: readonly (readonly [value: T, label: string])[];
  value: T;
  onChange: (value: T) => void;
}

export function Tabs<T extends string>({ label, tabs, value, onChange }: Props<T>) {
  return (
    <fieldset class="tabs" aria-label={label}>
      {tabs.map(([tab, text]) => (
        <button key={tab} type="button" aria-pressed={tab === value} onClick={() => onChange(tab)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

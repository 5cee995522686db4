/** What a form's controls hold, as a list of [name, value], and the way back. */
const isTick = ({ type }) => type === "checkbox" || type === "radio";

export const controlsOf = (form) => [...form.querySelectorAll("input[name]:not([type=file]), select[name], textarea[name]")];

export const entriesOf = (controls) =>
  controls.filter((control) => !isTick(control) || control.checked).map(({ name, value }) => [name, value]);

/** As the server sent them, whatever has been typed since. */
export function givenEntriesOf(controls) {
  return controls.filter((control) => !isTick(control) || control.defaultChecked).map((control) => {
    const options = [...control.options ?? []];
    const chosen = options.find(({ defaultSelected }) => defaultSelected) ?? options[0];
    return [control.name, isTick(control) ? control.value : chosen?.value ?? control.defaultValue ?? ""];
  });
}

export function fill(controls, entries) {
  const left = new Map();
  for (const [name, value] of entries) left.set(name, (left.get(name) ?? []).concat(value));
  for (const control of controls) {
    const values = left.get(control.name) ?? [];
    if (isTick(control)) {
      control.checked = values.includes(control.value);
      continue;
    }
    const value = values.shift();
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (value !== undefined && isOffered && control.type !== "hidden") control.value = value;
  }
}

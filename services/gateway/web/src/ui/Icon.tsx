const circle = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0";
const padlock = "M7 11h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2";

const outlines = {
  archive: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  back: "M19 12H5l6-6M5 12l6 6",
  board: "M3 4h7v6H3zM14 14h7v6h-7zM6.5 10v7H14",
  check: "m5 13 4 4L19 7",
  close: "M6 6l12 12M18 6 6 18",
  collapsed: "m10 7 5 5-5 5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14l-6-6m6 6 6-6",
  download: "M12 4v11l-4-4m4 4 4-4M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  expanded: "m7 10 5 5 5-5",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  forward: "M5 12h14l-6-6m6 6-6 6",
  grip: "M9 6v.5M15 6v.5M9 12v.5M15 12v.5M9 18v.5M15 18v.5",
  help: `${circle}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 17v.1`,
  history: `${circle}M12 7v5l3 2`,
  image: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5",
  kanban: "M4 4h4v16H4zM10 4h4v9h-4zM16 4h4v13h-4z",
  key: "M3 16a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0M11 13l9-9M16 8l3 3",
  lock: `${padlock}M8 11V7a4 4 0 0 1 8 0v4`,
  menu: "M4 7h16M4 12h16M4 17h16",
  minus: "M5 12h14",
  more: "M5 11.5h1v1H5zM11.5 11.5h1v1h-1zM18 11.5h1v1h-1z",
  people: "M5 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M2 21a7 6 0 0 1 14 0M16 4.5a4 4 0 0 1 0 7M19 16c2 1 3 3 3 5",
  person: "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M5 21a7 6 0 0 1 14 0",
  plug: "M9 3v5M15 3v5M6 8h12v4a6 5 0 0 1-12 0zM12 17v4",
  plus: "M12 5v14M5 12h14",
  refresh: "M20 4v5h-5M20 9a8.5 8.5 0 1 0 .3 5",
  search: "M4 11a7 7 0 1 0 14 0 7 7 0 1 0-14 0M16 16l5 5",
  shield: "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6z",
  table: "M3 5h18v14H3zM3 10h18M9 10v9",
  todo: "m3 7 2 2 4-4M3 17l2 2 4-4M13 7h8M13 17h8",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 14h10l1-14",
  undo: "M8 4 3 9l5 5M3 9h12a5.5 5.5 0 0 1 0 11h-4",
  unlock: `${padlock}M8 11V7a4 4 0 0 1 7.7-1.5`,
  up: "M12 19V5l-6 6m6-6 6 6",
};

export type IconName = keyof typeof outlines;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={outlines[name]} />
    </svg>
  );
}

import { useMemo, useState } from "preact/hooks";
import type { Lane, ReadBoardResponse } from "../api/generated/todo";
import { plainWords } from "../markdown/Markdown";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { contextMenu, MenuButton, type MenuItem } from "../ui/Menu";
import { Badge, Empty } from "../ui/Notice";
import { toast } from "../ui/toast";
import type { File } from "../workspace/catalog";
import { dragSource, dropTarget, Handle } from "./dragging";
import { AddForm, askToEdit, Fields, ItemsPage } from "./parts";
import { newRow, patched, type Row, toRows } from "./rows";
import { type Items, readPages, useItems } from "./useItems";

const CARDS_AT_A_TIME = 100;

/** The cards of every lane in one list. A card's `section` is the index of its lane. */
interface Board {
  lanes: Lane[];
  cards: Row[];
}

interface Context {
  board: Board;
  items: Items<Board>;
}

async function readBoard(documentId: string): Promise<Board> {
  const pages = await readPages<ReadBoardResponse>("kanban_read", documentId);
  const cards = pages.flatMap((page) =>
    page.lanes.flatMap((lane, index) => lane.cards.map((card) => ({ ...card, section: `${index}` }))),
  );
  return { lanes: pages[0]?.lanes ?? [], cards: toRows(cards) };
}

const cardsIn = (board: Board, lane: number) => board.cards.filter((card) => card.section === `${lane}`);
const without = (board: Board, card: Row): Board => ({
  ...board,
  cards: board.cards.filter(({ key }) => key !== card.key),
});

/** Moves a card to a place in a lane, or as near to it as the lane's length allows. */
function move({ board, items }: Context, card: Row, laneIndex: number, place: number) {
  const lane = board.lanes[laneIndex];
  if (!lane) return;
  const rest = without(board, card);
  const others = cardsIn(rest, laneIndex);
  const position = Math.max(0, Math.min(place, others.length));
  const before = others[position];
  const moved = { ...card, section: `${laneIndex}`, done: lane.complete };
  const cards = rest.cards.toSpliced(before ? rest.cards.indexOf(before) : rest.cards.length, 0, moved);
  const change = {
    tool: "kanban_move_card",
    args: { lane: lane.title, position },
    summary: `Move to ${lane.title}: ${card.title}`,
  };
  items.edit(card, change, () => ({ ...board, cards }));
  const over = lane.limit && others.length >= lane.limit ? ` That is over its limit of ${lane.limit}.` : "";
  toast(`Moved to ${lane.title}, place ${position + 1}.${over}`);
}

function Card({ card, lane, place, context }: { card: Row; lane: number; place: number; context: Context }) {
  const { edit, frozen } = context.items;
  const words = useMemo(() => plainWords(card.title), [card.title]);
  const open = () =>
    askToEdit(card, "kanban_update_card", (change, fields) =>
      edit(card, change, (old) => ({ ...old, cards: patched(old.cards, card, fields) })),
    );
  const archive = () =>
    edit(card, { tool: "kanban_archive_card", args: {}, summary: `Archive: ${card.title}` }, (old) =>
      without(old, card),
    );
  const shift = (lanes: number, places: number) => () => move(context, card, lane + lanes, place + places);
  const menu: MenuItem[] = [
    { label: "Edit", icon: "edit", action: open, disabled: frozen },
    ...context.board.lanes.flatMap(({ title }, index): MenuItem[] =>
      index === lane
        ? []
        : [
            {
              label: `Move to ${title}`,
              icon: index < lane ? "back" : "forward",
              action: () => move(context, card, index, Infinity),
              disabled: frozen,
            },
          ],
    ),
    { label: "Archive", icon: "archive", action: archive, disabled: frozen },
  ];
  return (
    <li
      class={card.done ? "card item row done" : "card item row"}
      onContextMenu={contextMenu(menu)}
      {...dragSource(card, !frozen)}
      {...dropTarget(
        () => true,
        (dropped) => dropped.key !== card.key && move(context, dropped, lane, place),
      )}
    >
      <Handle
        row={card}
        disabled={frozen}
        moves={{
          ArrowUp: shift(0, -1),
          ArrowDown: shift(0, 1),
          ArrowLeft: shift(-1, 0),
          ArrowRight: shift(1, 0),
        }}
      />
      <button type="button" class="bare" aria-disabled={frozen} onClick={() => frozen || open()}>
        <span class="title">{words}</span>
        {card.body && <span class="muted small excerpt">{card.body}</span>}
        <Fields row={card} />
      </button>
      <MenuButton label={`Actions for ${words}`} items={menu} />
    </li>
  );
}

function LaneColumn({ lane, index, context }: { lane: Lane; index: number; context: Context }) {
  const [shown, setShown] = useState(CARDS_AT_A_TIME);
  const cards = cardsIn(context.board, index);
  const add = (title: string) => {
    const card = newRow(title, `${index}`);
    const change = {
      tool: "kanban_create_card",
      args: { lane: lane.title, title },
      summary: `Add to ${lane.title}: ${title}`,
    };
    context.items.edit(card, change, (old) => ({ ...old, cards: [...old.cards, card] }));
  };
  return (
    <section
      class="lane stack tight"
      aria-label={lane.title}
      {...dropTarget(
        () => true,
        (card) => move(context, card, index, Infinity),
      )}
    >
      <header class="row">
        <h2 class="clip">{lane.title}</h2>
        <Badge tone={lane.limit && cards.length > lane.limit ? "bad" : undefined}>
          {lane.limit ? `${cards.length} of ${lane.limit}` : cards.length}
        </Badge>
      </header>
      <ul class="plain stack tight">
        {cards.slice(0, shown).map((card, place) => (
          <Card key={card.key} card={card} lane={index} place={place} context={context} />
        ))}
      </ul>
      {cards.length > shown && <Button onClick={() => setShown(shown + CARDS_AT_A_TIME)}>Show more</Button>}
      {!context.items.frozen && (
        <AddForm label={`New card in ${lane.title}`} placeholder="+ Add a card" onAdd={add} />
      )}
    </section>
  );
}

export function KanbanBoard({ file }: { file: File }) {
  const items = useItems(file, readBoard);
  return (
    <ItemsPage file={file} back="kanban" unsaved={items.unsaved}>
      <Loaded from={items.loading}>
        {(board) =>
          board.lanes.length === 0 ? (
            <Empty icon="kanban" title="No lanes" text="Open the document and add a heading for each lane." />
          ) : (
            <div class="lanes">
              {board.lanes.map((lane, index) => (
                <LaneColumn key={lane.title} lane={lane} index={index} context={{ board, items }} />
              ))}
            </div>
          )
        }
      </Loaded>
    </ItemsPage>
  );
}

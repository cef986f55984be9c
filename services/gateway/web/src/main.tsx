import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import "./styles/overlays.css";
import "./styles/shell.css";
import "./styles/prose.css";
import "./styles/documents.css";
import "./styles/lists.css";
import "./styles/canvas.css";
import { render } from "preact";
import { Entrance } from "./account/forms";
import { Gate } from "./account/Gate";
import { Consent } from "./connections/Consent";
import { Shell } from "./shell/Shell";
import { DialogHost } from "./ui/Dialog";
import { Loaded, useLoad } from "./ui/Loaded";
import { MenuHost } from "./ui/Menu";
import { Toast } from "./ui/toast";
import { followChanges, refreshCatalog } from "./workspace/catalog";
import { openOutbox } from "./workspace/edits";

const consenting = location.pathname === "/consent";

function Workspace() {
  const opened = useLoad(async () => {
    await refreshCatalog();
    if (!consenting) await openOutbox();
    followChanges();
    return true;
  }, []);
  return <Loaded from={opened}>{() => (consenting ? <Consent /> : <Shell />)}</Loaded>;
}

function Console() {
  if (!isSecureContext) {
    return (
      <Entrance
        title="This page needs HTTPS"
        about="Browsers offer encryption only over HTTPS or on localhost. Put the server behind a proxy that has a certificate."
      />
    );
  }
  return (
    <>
      <Gate>
        <Workspace />
      </Gate>
      <DialogHost />
      <MenuHost />
      <Toast />
    </>
  );
}

render(<Console />, document.getElementById("console") as HTMLElement);

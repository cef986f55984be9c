import type { GetSubscriptionResponse } from "../api/generated/docs";
import { call } from "../api/http";
import { fromBase64 } from "../crypto/bytes";
import { Button } from "../ui/Button";
import { useLoad } from "../ui/Loaded";
import { Setting } from "./Setting";

const SUBSCRIPTION = "workspaces/{workspace}/push";
const WORKER = "/notifier.js";

declare const trustedTypes:
  | { createPolicy(name: string, rules: object): { createScriptURL(url: string): string } }
  | undefined;

/** The page's only Trusted Types policy. It can name the worker, and nothing else. */
const workerUrl =
  typeof trustedTypes === "undefined"
    ? WORKER
    : trustedTypes.createPolicy("notifier", { createScriptURL: () => WORKER }).createScriptURL("");

async function subscribe(publicKey: string) {
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("Allow notifications for this site in your browser's settings first.");
  await navigator.serviceWorker.register(workerUrl);
  const { pushManager } = await navigator.serviceWorker.ready;
  const { endpoint } = await pushManager.subscribe({
    userVisibleOnly: true,
    applicationServerKey: fromBase64(publicKey),
  });
  await call("PUT", SUBSCRIPTION, { endpoint });
}

export function Notifications() {
  const { value, reload } = useLoad(() => call<GetSubscriptionResponse>("GET", SUBSCRIPTION), []);
  if (!value?.publicKey || !("PushManager" in window)) return null;
  const { publicKey, subscribed } = value;
  return (
    <Setting
      title="Notifications"
      text="Tells this browser when someone else changes something, but never what."
    >
      <Button onClick={() => (subscribed ? call("PUT", SUBSCRIPTION) : subscribe(publicKey)).then(reload)}>
        {subscribed ? "Turn off" : "Turn on"}
      </Button>
    </Setting>
  );
}

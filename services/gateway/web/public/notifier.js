// The service worker for Web Push. A push has no payload, so there is only one thing to say.
self.addEventListener("push", (event) => {
  const options = { body: "Something changed in your workspace.", icon: "/icon.svg", tag: "changed" };
  event.waitUntil(self.registration.showNotification("Leasehold", options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  const tabs = self.clients.matchAll({ type: "window", includeUncontrolled: true });
  event.waitUntil(tabs.then(([tab]) => (tab ? tab.focus() : self.clients.openWindow("/#/runs"))));
});

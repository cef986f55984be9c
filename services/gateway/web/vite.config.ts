import { defineConfig } from "vitest/config";

const gateway = process.env.LEASEHOLD_URL ?? "http://127.0.0.1:7483";

export default defineConfig({
  build: {
    modulePreload: false,
    // The gateway embeds these files by name, and tells versions apart by ETag.
    rolldownOptions: { output: { entryFileNames: "console.js", assetFileNames: "console[extname]" } },
    // Older targets make the minifier rewrite light-dark() and nesting.
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
  },
  server: {
    proxy: { "^/(api|oauth)/": { target: gateway, changeOrigin: true, headers: { origin: gateway } } },
  },
  test: { include: ["src/**/*.test.{ts,tsx}"], testTimeout: 60_000 },
});

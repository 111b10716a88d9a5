import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../src/cauce/server/ui",
    emptyOutDir: true,
    assetsDir: "static",
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    // The bundle holds other people's code, whose licences travel with it.
    license: { fileName: "static/licenses.txt" },
    // "use client" means nothing where no server renders.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  logLevel: "warn",
});

// What differs between the browsers that the tests drive.
import { chromium, firefox } from "playwright-core";

const { WORLDTREE_BROWSER: executablePath, WORLDTREE_DOWNLOADS: downloadsPath } = process.env;
export const inFirefox = executablePath.includes("firefox");

const chromiumFlags = (scale) => [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  // These save processor time: fewer processes and pixels, and no optimising of scripts that soon end.
  "--in-process-gpu",
  "--enable-features=NetworkServiceInProcess2",
  `--force-device-scale-factor=${scale}`,
  "--js-flags=--max-opt=1",
];

const firefoxUserPrefs = {
  // Firefox calls many hosts by itself. All but loopback goes to a proxy that is not there.
  "network.proxy.type": 1,
  "network.proxy.http": "127.0.0.1",
  "network.proxy.http_port": 9,
  "network.proxy.ssl": "127.0.0.1",
  "network.proxy.ssl_port": 9,
  "network.proxy.allow_bypass": false,
  "network.proxy.failover_direct": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disablePrefetch": true,
  "network.trr.mode": 5,
  // Its driver cannot set these for one page.
  "ui.prefersReducedMotion": 1,
  "dom.events.testing.asyncClipboard": true,
  // These save processor time.
  "dom.ipc.processPrelaunch.enabled": false,
  "fission.autostart": false,
  "layout.frame_rate": 20,
};

// The channel is a stock Firefox, over WebDriver BiDi. playwright-core is held at 1.60 for it: 1.66 sends a command
// that Firefox 153 lacks.
export const launchBrowser = (scale) =>
  inFirefox
    ? firefox.launch({ channel: "moz-firefox", executablePath, downloadsPath, firefoxUserPrefs })
    : chromium.launch({ executablePath, downloadsPath, args: chromiumFlags(scale) });

/** In Firefox a phone is only a narrow window with a mouse, and every page has the light theme. */
export const contextOptions = ({ phone, dark }) =>
  inFirefox
    ? { permissions: [] }
    : {
      isMobile: phone,
      hasTouch: phone,
      colorScheme: dark ? "dark" : "light",
      reducedMotion: "reduce",
      permissions: ["clipboard-read", "clipboard-write"],
    };

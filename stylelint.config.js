/** Refuses CSS that the oldest supported browsers lack. Each plugin knows features that the other does not. */
import project from "./package.json" with { type: "json" };

// Where these are missing, the page only looks or scrolls a little differently.
const HARMLESS = {
  mdn: [
    "at-rules.page", "properties.-webkit-tap-highlight-color", "properties.accent-color", "properties.overscroll-behavior",
    "properties.resize", "properties.scrollbar-width", "properties.text-size-adjust", "selectors.focus-visible",
  ],
  caniuse: [
    "css-color-adjust", "css-focus-visible", "css-overscroll-behavior", "css-paged-media", "css-resize", "css-scrollbar",
    "css-touch-action", "css3-cursors-newer", "extended-system-fonts", "text-size-adjust",
  ],
};

const runsIn = (browsers) => ({
  "plugin/browser-compat": [true, { browserslist: browsers, allow: { features: HARMLESS.mdn, prefix: true, partialImplementation: true } }],
  "plugin/no-unsupported-browser-features": [true, { browsers, ignore: HARMLESS.caniuse, ignorePartialSupport: true }],
});

export default {
  plugins: ["stylelint-browser-compat", "stylelint-no-unsupported-browser-features"],
  reportDescriptionlessDisables: true,
  rules: runsIn(project.browserslist.researcher),
  overrides: [{ files: project.witnessesLoad.filter((file) => file.endsWith(".css")), rules: runsIn(project.browserslist.defaults) }],
};

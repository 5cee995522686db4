/** Refuses syntax, built-ins and web APIs that the oldest supported browsers lack. They are in package.json. */
import mdn from "@mdn/browser-compat-data" with { type: "json" };
import compat from "eslint-plugin-compat";
import escompat from "eslint-plugin-escompat";
import project from "./package.json" with { type: "json" };

// The members of rarer interfaces, such as WebGPU's, would clash with too many names of our own.
const EVERYDAY = new RegExp("^(HTML\\w*Element|Element|Node|Document|ShadowRoot|Window|Navigator|History|Storage|Range|Selection"
  + "|(Submit|Input|Keyboard|Mouse|Pointer|Touch|Focus|UI)?Event|URL|URLSearchParams|FormData|Request|Response|Headers"
  + "|Blob|File|ReadableStream|AbortSignal|CanvasRenderingContext2D|Path2D)$");
// Names of our own that a browser has too.
const OURS = ["alpha", "move", "watch"];

const lacks = (browser, { __compat: { support } }) => {
  const [name, version] = browser.replace("ios_saf", "safari_ios").split(" ");
  return ![support[name]].flat().some((entry) =>
    entry.version_added && !entry.version_removed && !entry.flags && !entry.prefix
    && !entry.alternative_name && parseFloat(entry.version_added.replace("≤", "")) <= version);
};

/**
 * The plugins cannot tell what `x` is in `x.toSorted()` or `x.submitter`. So a name is refused wherever it stands
 * if, by MDN's data, a browser has it on no object at all.
 */
function missingMembers(browsers) {
  const members = Object.entries({ ...mdn.api, ...mdn.javascript.builtins }).flatMap(([owner, keys]) =>
    Object.entries(keys).filter(([, data]) => data.__compat).map(([key, data]) => ({ owner, key, data })));
  const namesakes = new Map();
  for (const { key, data } of members) namesakes.set(key, [...namesakes.get(key) ?? [], data]);
  const refused = new Map();
  for (const { owner, key, data } of members) {
    if (!(owner in mdn.javascript.builtins || EVERYDAY.test(owner)) || OURS.includes(key)) continue;
    const isStatic = key.endsWith("_static");
    const without = browsers.filter((browser) => (isStatic ? [data] : namesakes.get(key)).every((one) => lacks(browser, one)));
    const name = isStatic ? { object: owner, property: key.replace("_static", "") } : { property: key };
    if (without.length) refused.set(Object.values(name).join(), { ...name, message: `It is missing from ${without.join(", ")}.` });
  }
  return refused.values();
}

const runsIn = (files, env) => ({
  files,
  settings: { browserslistOpts: { env }, lintAllEsApis: true },
  rules: {
    "compat/compat": "error",
    "no-restricted-properties": ["error", ...missingMembers(project.browserslist[env])],
    "no-restricted-syntax": ["error", {
      selector: "NewExpression[callee.name='FormData'][arguments.length>1]",
      message: "Before Safari 16.4, FormData ignores its second argument.",
    }],
  },
});

export default [
  // This one knows only the "defaults", which are the witness's browsers.
  escompat.configs["flat/recommended"],
  { plugins: { compat } },
  runsIn(["static/js/**/*.js"], "researcher"),
  runsIn(project.witnessesLoad.filter((file) => file.endsWith(".js")), "defaults"),
  // It looks for moveBefore before it uses it.
  { files: ["static/js/vendor/idiomorph.js"], rules: { "no-restricted-properties": "off" } },
  // It must run in the browsers that it turns away.
  { files: ["static/js/too-old.js"], languageOptions: { ecmaVersion: 5, sourceType: "script" } },
];

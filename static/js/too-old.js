/** Turns away a browser older than those in package.json. It is no module, so that it runs in any of them. */
(function () {
  var message = document.getElementById("too-old");
  var has = function (feature) { return Boolean(window.CSS && CSS.supports && CSS.supports(feature)); };
  // The first came with Safari 15 and Chrome 89, the second with Firefox 91.
  var suitsWitnesses = has("(border-start-start-radius: 0)") && has("(tab-size: 1)");
  // The first came with Firefox 121, the second with Safari 16 and Chrome 110.
  var suitsResearchers = has("selector(:has(a))") && "toSorted" in [];
  var isWitness = message.getAttribute("data-audience") === "witness";
  if (!(isWitness ? suitsWitnesses : suitsResearchers)) message.removeAttribute("hidden");
})();

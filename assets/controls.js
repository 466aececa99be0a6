// What Streamlit's own controls lack. The listeners are added once for each page load.
if (!window.cluesControls) {
  window.cluesControls = true;
  // Brings a part of the page into view once it is drawn, and what is above it has its height.
  window.cluesShow = (key, tries = 100) => setTimeout(() => {
    const part = document.querySelector(`[data-test-script-state=notRunning] [class*="st-key-${key}"]`);
    if (!part) return tries && window.cluesShow(key, tries - 1);
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
    part.scrollIntoView({ block: "start" });
  }, 150);
  // Where Tab starts from once the control that had the focus is gone. Otherwise it would go through the whole menu.
  const startAtTheTop = () => {
    const content = document.querySelector("[data-testid=stMainBlockContainer]");
    content.tabIndex = -1;
    content.focus({ preventScroll: true });
    content.addEventListener("blur", () => content.removeAttribute("tabindex"), { once: true });
  };
  window.cluesTop = () => {
    document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    if (!document.activeElement.matches("input, textarea")) startAtTheTop();
  };
  document.addEventListener("click", (event) => {
    if (event.target.closest(".st-key-page-turner button")) window.cluesTop();
  });
  // The page is redrawn between the two halves of a double click, so the second could hit another button.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest(".stButton, .stFormSubmitButton, .stDownloadButton")) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);
  // A form would hide what was typed from every other button, so these boxes get its Enter key without one.
  document.addEventListener("keydown", (event) => {
    const row = event.target.matches?.("input, textarea") && event.target.closest("[class*=st-key-enter-]");
    if (!row || event.key !== "Enter" || event.shiftKey || event.isComposing) return; // Shift+Enter starts a line
    event.preventDefault();
    event.target.blur(); // which hands the text over
    const button = row.querySelector(".stButton button");
    button.focus(); // or the next Tab would start again from the top of the page
    setTimeout(() => button.click(), 50);
  }, true);
  // A popover's contents come last in the document, so Tab would pass the whole page on the way in, and lose its place.
  let wasInPopover = false;
  document.addEventListener("focusin", (event) => {
    wasInPopover = Boolean(event.target.closest("[data-testid=stPopoverBody]"));
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Tab") return;
    const opener = document.querySelector("[data-testid=stPopoverButton][aria-expanded=true]");
    const body = document.querySelector("[data-testid=stPopoverBody]");
    if (!opener || !body) {
      if (wasInPopover && event.target === document.body) startAtTheTop();
      return;
    }
    const stops = [...body.querySelectorAll("a, button, input, textarea, [tabindex]")]
      .filter((stop) => stop.tabIndex >= 0 && !stop.disabled && stop.offsetParent);
    const next = event.shiftKey ? event.target === stops[0] && opener : event.target === opener && stops[0];
    if (next) {
      event.preventDefault();
      next.focus();
    } else if (!event.shiftKey && event.target === stops.at(-1)) {
      opener.focus(); // and Tab goes on from there
      opener.click();
    }
  }, true);
  // The name outlasts a reload. In the URL, it would travel with every link that is shared.
  document.addEventListener("input", (event) => {
    if (event.target.closest(".st-key-declared-name")) {
      document.cookie = `clues_name=${encodeURIComponent(event.target.value)}; path=/; SameSite=Strict`;
    }
  }, true);
}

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
  // The name outlasts a reload. In the URL, it would travel with every link that is shared.
  document.addEventListener("input", (event) => {
    if (event.target.closest(".st-key-declared-name")) {
      document.cookie = `clues_name=${encodeURIComponent(event.target.value)}; path=/; SameSite=Strict`;
    }
  }, true);
}

// For the pages that the server writes.

// A form is sent once, however often its button is pressed. A second consent would make a second connection.
let isSent = false;
addEventListener("submit", (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
});

// Going back can bring the page up as it was left, and its form must then work again.
addEventListener("pageshow", (event) => {
  if (event.persisted) isSent = false;
});

// Opening a sign-in link only shows a form, since chat apps and mail scanners open links too. A browser sends it on.
const form = document.querySelector("form[data-sends-itself]");
if (form instanceof HTMLFormElement) form.requestSubmit();

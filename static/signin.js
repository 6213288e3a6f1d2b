// A link previewer fetches the page but does not post it, so it cannot spend the link.
document.querySelector("form[data-submit-at-once]")?.submit();

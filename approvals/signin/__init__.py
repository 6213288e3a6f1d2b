"""Who is at the browser: passwords, links, single sign-on and second factors."""

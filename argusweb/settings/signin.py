SIGNIN_APPS: list[str] = []
SIGNIN_MIDDLEWARE: list[str] = []
SIGNIN_FORM_ACTIONS: list[str] = []
SIGNIN_STATIC_DIRS: list[str] = []

LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/queue"

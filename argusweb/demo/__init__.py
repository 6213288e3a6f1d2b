"""`argusweb demo`: sample agents at work in a throwaway folder. Every name and account in it is made up."""

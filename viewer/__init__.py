"""The application: files, state, jobs, window and command line."""

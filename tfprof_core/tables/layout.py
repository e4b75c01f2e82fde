"""What lies where in an output folder."""

MANIFEST = "manifest.json"
SUMMARY = "summary.json"
TABLES_FOLDER = "tables"
REPORTS_FOLDER = "reports"
# Outside tables/, because some readers' globs enter even hidden folders.
STAGING_FOLDER = ".tfprof-staging"
# The file moves that publishing has decided on. It exists until they are all made.
JOURNAL = f"{STAGING_FOLDER}/commit.json"
LOCK = ".tfprof-lock"

OWN_NAMES = frozenset({MANIFEST, SUMMARY, TABLES_FOLDER, REPORTS_FOLDER, STAGING_FOLDER, LOCK})

# The day, in UTC, on which a run started. It is in the folders' names and not in the files.
PARTITION_KEY = "run_date"


def partition_folder(table: str, date: str) -> str:
    return f"{TABLES_FOLDER}/{table}/{PARTITION_KEY}={date}"

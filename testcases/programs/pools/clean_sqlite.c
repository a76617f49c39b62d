// Closes that are retried or deferred, and statements that end where no hook can see it.
// CASES: retried deferred unseen unseen_deferred failures threads
// PACKAGES: sqlite3
#include "common.h"

#include <sqlite3.h>

static sqlite3 *open_with(sqlite3_stmt **statement)
{
    sqlite3 *db;
    REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
    REQUIRE(sqlite3_prepare_v2(db, "SELECT 1", -1, statement, NULL) == SQLITE_OK);
    return db;
}

static void *churn(void *unused)
{
    for (int round = 0; round < 300; round++) {
        sqlite3_stmt *statement;
        sqlite3 *db = open_with(&statement);
        REQUIRE(sqlite3_close(db) == SQLITE_BUSY);
        sqlite3_finalize(statement);
        REQUIRE(sqlite3_close(db) == SQLITE_OK);
    }
    return unused;
}

int main(void)
{
    int (*finalize_unseen)(sqlite3_stmt *) = dlsym(RTLD_DEFAULT, "sqlite3_finalize");
    sqlite3_stmt *statement, *none;
    sqlite3 *db = open_with(&statement);
    if (is_case("deferred")) {
        REQUIRE(sqlite3_close_v2(db) == SQLITE_OK);
        return sqlite3_finalize(statement);
    }
    if (is_case("retried"))
        REQUIRE(sqlite3_close(db) == SQLITE_BUSY);
    if (is_case("failures")) {
        sqlite3 *missing;
        REQUIRE(sqlite3_open("/nowhere/at/all", &missing) == SQLITE_CANTOPEN);
        REQUIRE(sqlite3_close(missing) == SQLITE_OK && sqlite3_close(NULL) == SQLITE_OK);
        REQUIRE(sqlite3_prepare_v2(db, "nonsense", -1, &none, NULL) == SQLITE_ERROR);
        REQUIRE(sqlite3_prepare_v2(db, "-- nothing", -1, &none, NULL) == SQLITE_OK && !none);
    }
    if (is_case("threads")) {
        pthread_t other = start_thread(churn, NULL);
        churn(NULL);
        pthread_join(other, NULL);
    }
    if (is_case("unseen") || is_case("unseen_deferred"))
        finalize_unseen(statement);
    else
        sqlite3_finalize(statement);
    return is_case("unseen_deferred") ? sqlite3_close_v2(db) : sqlite3_close(db);
}

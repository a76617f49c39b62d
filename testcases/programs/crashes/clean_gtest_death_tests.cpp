// GoogleTest matches all of the child's stderr, so exitsan may add nothing to it.
// PACKAGES: gtest
// EXPECT: note crash
#include <gtest/gtest.h>

static void reject()
{
    fputs("bad index", stderr);
    abort();
}

TEST(IndexDeathTest, Forked)
{
    EXPECT_EXIT(reject(), testing::KilledBySignal(SIGABRT), "^bad index$");
}

TEST(IndexDeathTest, Executed)
{
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    EXPECT_DEATH(reject(), "^bad index$");
}

int main(int argc, char **argv)
{
    testing::GTEST_FLAG(print_time) = false;
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}

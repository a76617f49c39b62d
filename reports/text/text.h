/* The parts of the text report. */
#ifndef EXITSAN_TEXT_H
#define EXITSAN_TEXT_H

#include "reports/text/page.h"

/* The most lines that a report of one finding takes. It leaves one of 35 to the program's own last
 * words, such as a failed assertion. */
enum { TEXT_LINE_BUDGET = 34 };

/* A stack's title and its `depth` most telling lines; all of it with -v. */
void text_stack(struct page *page, const struct stack *stack, unsigned depth);

/* The depth beyond which text_stack has nothing more worth showing. */
unsigned text_stack_depth(const struct stack *stack);

void text_finding_header(struct page *page, const struct report *report,
                         const struct finding *finding);

/* A whole finding: in at most `budget` lines where that can be done, and in full with -v. */
void text_finding(struct page *page, const struct report *report, const struct finding *finding,
                  unsigned budget);

/* The same without colour, as lines for another format to hold. The caller frees them. */
char **text_finding_lines(const struct report *report, const struct finding *finding);

/* The tests' outcomes and the causes' rates. */
void text_table(struct page *page, const struct report *report);

#endif

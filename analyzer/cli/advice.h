/* Guesses what was meant by a word that stands in a program's place and names none. */
#ifndef EXITSAN_ADVICE_H
#define EXITSAN_ADVICE_H

/* Complains that `word` cannot be run, and why. */
void complain_of_program(const char *word, const char *why);

#endif

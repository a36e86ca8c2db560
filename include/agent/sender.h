// Delivers requests on a thread of its own, from a bounded queue, and retries.
#pragma once

#include "agent/http.h"

typedef struct RequestSender RequestSender;

typedef enum {
    ANSWER_TAKEN,
    ANSWER_REJECTED, // the status is a success, but the body says that profiles were turned down
    ANSWER_REFUSED,
    ANSWER_TRY_AGAIN,
} AnswerMeaning;

// A protocol's reading of an answer that has a status. It is called on the sender's thread.
typedef AnswerMeaning AnswerReader(const HttpOutcome *outcome);

// Takes over `settings`.
RequestSender *sender_create(HttpSettings *settings, AnswerReader *read_answer);
// Abandons what is left, and gives a notice of what was sent and dropped.
void sender_destroy(RequestSender *sender);

// Takes over both; `query` may be NULL. When the queue is full, the oldest requests are dropped.
void sender_send(RequestSender *sender, char *query, GBytes *body);

// From now on it waits only briefly between tries, unless the server asks for more.
void sender_hurry(RequestSender *sender);
bool sender_is_busy(RequestSender *sender);
// Whether it has had requests, and delivered none.
bool sender_has_failed(RequestSender *sender);

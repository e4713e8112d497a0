/* V8's objects, arrays and strings. Pointers are not compressed. */
#pragma once

#include "runtimes/v8/state.h"

#define NO_TYPE UINT16_MAX

/* 0 if it is no object. */
uint64_t v8_field(struct vm *vm, uint64_t object, uint64_t offset);
uint16_t v8_type(struct vm *vm, uint64_t object);
/* -1 unless the word is a small integer. */
int64_t v8_number(uint64_t word);
/* 0 past its end. A weak reference is made a plain one. */
uint64_t v8_element(struct vm *vm, uint64_t array, uint64_t index);
/* The contents of an array of bytes, for the caller to free; NULL if it is none. */
uint8_t *v8_bytes(struct vm *vm, uint64_t array, size_t *size);

typedef VEC(uint16_t) v8_characters;

/* Appends the first `most` characters of a string. False if it is none, or cannot be read. */
bool v8_read_string(struct vm *vm, uint64_t string, uint64_t most, v8_characters *characters);
/* NULL if it is no string. */
const char *v8_text(struct vm *vm, uint64_t string);

#include "bindings/apple/attachments.h"
#include "bindings/apple/bridge.h"

using lutra::apple::succeeds;
using lutra::apple::to_string;

struct LutraProgramState {
  lutra_program* handle;
  /// The data that the program may use in place.
  NSData* borrowed;
};

namespace {

bool is_file(NSURL* url, NSError** error) {
  return [url isFileURL] ||
         lutra::apple::fail(LutraErrorInvalidArgument, "the URL names no file", error);
}

/// The list ends where `name_at` gives null.
NSArray<NSString*>* list_names(const auto& name_at) {
  NSMutableArray<NSString*>* names = [NSMutableArray array];
  while (const char* name = name_at([names count])) [names addObject:to_string(name)];
  return names;
}

}  // namespace

@implementation LutraProgram

/// Gives nil for a null handle.
- (instancetype)initWithHandle:(lutra_program*)handle borrowing:(NSData*)data {
  self = [super init];
  if (self == nil || handle == nullptr) {
    lutra_program_free(handle);
    LUTRA_RELEASE(self);
    return nil;
  }
  _state = new LutraProgramState{handle, LUTRA_RETAINED(data)};
  return self;
}

- (instancetype)initWithContentsOfURL:(NSURL*)url error:(NSError**)error {
  return [self initWithContentsOfURL:url weightsURL:nil verifyWeights:YES error:error];
}

- (instancetype)initWithContentsOfURL:(NSURL*)url
                           weightsURL:(NSURL*)weightsURL
                        verifyWeights:(BOOL)verifyWeights
                                error:(NSError**)error {
  return [self initWithContentsOfURL:url
                          weightsURL:weightsURL
                       verifyWeights:verifyWeights
                            cacheURL:nil
                               error:error];
}

- (instancetype)initWithContentsOfURL:(NSURL*)url
                           weightsURL:(NSURL*)weightsURL
                        verifyWeights:(BOOL)verifyWeights
                             cacheURL:(NSURL*)cacheURL
                                error:(NSError**)error {
  lutra_program* handle = nullptr;
  if (is_file(url, error) && (weightsURL == nil || is_file(weightsURL, error)) &&
      (cacheURL == nil || is_file(cacheURL, error))) {
    const lutra_load_options options{
        sizeof options,      [[weightsURL path] UTF8String], nullptr, 0,
        verifyWeights == NO, [[cacheURL path] UTF8String]};
    succeeds(lutra_program_load_file([[url path] UTF8String], &options, &handle), error);
  }
  return [self initWithHandle:handle borrowing:nil];
}

- (instancetype)initWithData:(NSData*)data error:(NSError**)error {
  NSData* fixed = LUTRA_AUTORELEASED([data copy]);
  lutra_program* handle = nullptr;
  succeeds(lutra_program_load_memory([fixed bytes], [fixed length], nullptr, &handle), error);
  return [self initWithHandle:handle borrowing:fixed];
}

- (instancetype)initWithCubeData:(NSData*)data
                     tetrahedral:(BOOL)tetrahedral
                           error:(NSError**)error {
  return [self initWithCubeData:data tetrahedral:tetrahedral colorSpace:nil error:error];
}

- (instancetype)initWithCubeData:(NSData*)data
                     tetrahedral:(BOOL)tetrahedral
                      colorSpace:(NSString*)colorSpace
                           error:(NSError**)error {
  int32_t space = 0;
  lutra_color_table* table = nullptr;
  lutra_program* handle = nullptr;
  if ((colorSpace == nil || lutra::apple::parse_color_space(colorSpace, space, error)) &&
      succeeds(lutra_color_table_parse_cube([data bytes], [data length], &table), error)) {
    succeeds(colorSpace == nil
                 ? lutra_color_table_to_program(table, tetrahedral != NO, &handle)
                 : lutra_color_table_to_program_in(table, tetrahedral != NO, space, &handle),
             error);
  }
  lutra_color_table_free(table);
  return [self initWithHandle:handle borrowing:nil];
}

- (void)dealloc {
  if (_state != nullptr) {
    lutra_program_free(_state->handle);
    LUTRA_RELEASE(_state->borrowed);
    delete _state;
  }
  LUTRA_SUPER_DEALLOC;
}

- (const lutra_program*)handle {
  return _state->handle;
}

- (NSString*)sha256 {
  return to_string(lutra_program_sha256(_state->handle));
}

- (NSArray<NSString*>*)methodNames {
  const lutra_program* handle = _state->handle;
  return list_names([=](size_t index) { return lutra_program_method_name(handle, index); });
}

- (size_t)indexOfMethod:(NSString*)method {
  return method == nil ? 0 : [[self methodNames] indexOfObject:method];
}

- (NSArray<NSString*>*)inputNamesOfMethod:(NSString*)method {
  const lutra_program* handle = _state->handle;
  const size_t found = [self indexOfMethod:method];
  return list_names([=](size_t index) { return lutra_program_input_name(handle, found, index); });
}

- (NSArray<NSString*>*)outputNamesOfMethod:(NSString*)method {
  const lutra_program* handle = _state->handle;
  const size_t found = [self indexOfMethod:method];
  return list_names([=](size_t index) { return lutra_program_output_name(handle, found, index); });
}

- (NSString*)metadataForKey:(NSString*)key {
  const char* value = lutra_program_metadata(_state->handle, [key UTF8String]);
  return value == nullptr ? nil : to_string(value);
}

@end

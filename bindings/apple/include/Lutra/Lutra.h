// Lutra from Swift and Objective-C.
#import <Lutra/LutraBackend.h>
#import <Lutra/LutraError.h>
#import <Lutra/LutraExecutor.h>
#import <Lutra/LutraImage.h>
#import <Lutra/LutraProgram.h>
#import <Lutra/LutraReports.h>
#import <Lutra/LutraTensor.h>

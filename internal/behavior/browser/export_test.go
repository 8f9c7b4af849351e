package browser

// SamplePage lets a test serve a sample over HTTP.
var SamplePage = samplePage
